// Shadow stacks: which node of the tree each open call is in. There is one for each of the target's stacks.
//
// Inserted code pushes and pops frames, and each return's landing proves that the right one was popped. Only when it
// was not, or when the target loads rsp, are frames matched to the stack pointer. So exceptions, longjmp and coroutines
// need no special knowledge. Unless noted, these are safe in a callout.
#pragma once

#include "measure/shadow/state.h"

// These need the engine lock.
void shadow_start(Thread *thread);
void shadow_end(Thread *thread);
// The same, without writing to its tree.
void shadow_abandon(Thread *thread);
// Goes on in a new tree with the same path, as after fork.
void shadow_change_tree(Thread *thread);
// The same within the tree, as Measure.region_changed.
void shadow_change_region(Thread *thread, bool at_entry);
// Right after that: the node of the frame at this depth, or 0 if there is none.
NodeOffset shadow_node_at(Thread *thread, size_t depth);
void shadow_enter_handler(Thread *thread, TargetAddress interrupted_rsp);
void shadow_leave_handler(Thread *thread, TargetAddress frame);
void shadow_forget_landings(Thread *thread);
// A frame with this landing, which never moves, is reported to the observer when it is popped.
void shadow_cache_flushed(CacheAddress landing);

// Charges the clock to the running node.
void shadow_charge(Thread *thread);
// Moves the top frame along an edge. The clock must have been charged.
void shadow_descend(Thread *thread, Site site, CalleeId callee);
// Marks the top frame as watched, and returns its depth.
size_t shadow_watch(Thread *thread);

// For the CallInterceptor. Marks the top frame until it is popped, and returns its depth.
size_t shadow_mark(Thread *thread, bool tells_return);
// Whether the running stack still has that marked frame.
bool shadow_is_marked(Thread *thread, size_t depth, TargetAddress rsp);
size_t shadow_depth(Thread *thread);
// That of the innermost signal handler's frame, or 0.
size_t shadow_handler_depth(Thread *thread);

// Callouts. Each finds rsp in the thread's registers.
void shadow_make_room(Thread *thread, uint32_t unused);      // a call has pushed its return address
void shadow_return_missed(Thread *thread, uint32_t unused);  // a return has popped its address, and the top frame
void shadow_stack_loaded(Thread *thread, uint32_t unused);
void shadow_jumped(Thread *thread, uint32_t unused);  // an indirect jump is about to follow a load of rsp

// Moves the thread's top frame along an edge, and tells the observer. Needs the engine lock.
void shadow_enter(Thread *thread, Site site, CalleeId callee);
