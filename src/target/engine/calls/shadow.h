// Shadow stacks: which node of the tree each open call is in. There is one for each of the target's stacks.
//
// Inserted code pushes and pops frames, and each return's landing proves that the right one was popped. Only when it
// was not, or when the target loads rsp, are frames matched to the stack pointer. So exceptions, longjmp and coroutines
// need no special knowledge. Unless noted, these are safe in a callout.
#pragma once

#include "engine/calls/tree.h"
#include "engine/calls/watchers.h"

enum { WORD = 8, KNOWN_FUNCTIONS = 32 };

typedef struct {
  CacheAddress landing;
  TargetAddress rsp;                 // of the return address
  NodeOffset node;                   // which a tail call changes
  ChildSlots slots;                  // the node's. A call would wait for two more loads if it had to find them.
  uint16_t tells_return, is_marked;  // see shadow_mark
} Frame;

// A signal handler's frame, and what it interrupted.
typedef struct {
  size_t depth;
  TargetAddress interrupted_rsp;
  SpotId site;
  bool stack_loaded;
} Handler;

// See switching.h.
typedef struct {
  size_t depth;
  TargetAddress rsp, callee_rsp;
  bool is_taken;  // its callers go on in another thread
} Host;

// frames[0] has the start node, and takes the read of a return past the bottom. No return pops frames[BOTTOM].
enum { BOTTOM = 1 };

typedef struct {
  Frame *frames;
  size_t capacity;
  size_t depth;  // the top's index, while it is suspended
  Tree *tree;
  uint32_t landings_from;  // the number of flushes before they were made
  VECTOR(Handler) handlers;
  void *kept[MAX_WATCHERS];
  Host host;              // the outermost, if those frames are still there
  TargetAddress keys[2];  // in the table of suspended stacks; 0 for none
  bool lacks_callers;     // it began in the middle of a function
} ShadowStack;

// In Thread.call_words, for inserted code.
typedef struct {
  Frame *top;
  Frame *limit;               // a push that reaches it must call matching_make_room
  SpotId site;                // of the call or jump under way
  NodeOffset frameless_node;  // with frameless_rsp, the frame that a frameless callee would have
  Tree *tree;
  ShadowStack *stack;
  NodeOffset start;
  TargetAddress frameless_rsp;

  // After a load of rsp, `top` points at the second of these, so that the next call or return takes the slow way.
  Frame *real_top;
  Frame decoy[2];

  struct KnownFunction {
    TargetAddress code;
    SpotId function;
  } functions[KNOWN_FUNCTIONS];  // the latest answers, which spare the lock
} PathState;

static inline PathState *path_state(Thread *thread) { return (PathState *)thread->call_words; }

// For measures.

// The number of the node that is running.
static inline uint32_t shadow_running(Thread *thread) {
  return tree_number(path_state(thread)->tree, path_state(thread)->top->node);
}
// Right after a change of region: that of the frame at this depth, or 0 if there is none.
uint32_t shadow_node_at(Thread *thread, size_t depth);
// Has Watcher.left told of the top frame, and returns its depth. A tail call has that of the function that made it.
size_t shadow_watch(Thread *thread);
// Marks the top frame until it is popped, and returns its depth. For watchers that have `returned`.
size_t shadow_mark(Thread *thread, bool tells_return);
// Whether the running stack still has that marked frame.
bool shadow_is_marked(Thread *thread, size_t depth, TargetAddress rsp);
size_t shadow_depth(Thread *thread);
// That of the innermost signal handler's frame, or 0.
size_t shadow_handler_depth(Thread *thread);

// For the rest of this folder.

static inline size_t depth_of(const PathState *state) { return (size_t)(state->top - state->stack->frames); }
// A frame with another node's slots would find that node's children.
static inline void frame_set_node(Frame *frame, const Tree *tree, NodeOffset node) {
  frame->node = node;
  frame->slots = tree->copied ? (ChildSlots){0} : tree_slots(tree, node);
}
static inline void set_running(PathState *state, NodeOffset node) {
  frame_set_node(state->top, state->tree, state->tree->cells->root.running = node);
}

static inline void set_top(PathState *state, size_t depth) {
  state->top = state->stack->frames + depth;
  state->limit = state->stack->frames + state->stack->capacity;
  set_running(state, state->top->node);
}

// The depth of the host among the frames up to `depth`, or 0.
static inline size_t host_of(const ShadowStack *stack, size_t depth) {
  const Frame *host = &stack->frames[stack->host.depth];
  bool is_there = stack->host.depth < depth && host->rsp == stack->host.rsp && host[1].rsp == stack->host.callee_rsp;
  return is_there ? stack->host.depth : 0;
}

// Moves the top frame one step. The second also tells the watchers.
void shadow_descend(Thread *thread, SpotId site, SpotId callee);
void shadow_enter(Thread *thread, SpotId site, SpotId callee);
// Puts the decoy in place. A callout.
void shadow_stack_loaded(Thread *thread, uint32_t unused);
// Returns whether rsp had been loaded.
bool shadow_drop_decoy(PathState *state);
void shadow_pop_to(Thread *thread, size_t depth);
void shadow_grow(Thread *thread);
bool frame_is_watched(const Frame *frame);

// These need the engine lock.

// A frame with this landing, which never moves, is reported to the watchers when it is popped.
void shadow_cache_flushed(CacheAddress landing);
void shadow_forget_landings(Thread *thread);
ShadowStack *stack_new(Tree *tree, NodeOffset node);
void stack_free(ShadowStack *stack);
void stack_forget_landings(ShadowStack *stack, size_t depth);
// Gives the frames up to stack->depth their nodes in the tree, as tree_translate does.
void stack_move(Thread *thread, ShadowStack *stack, Tree *tree, NodeOffset start, Map *known);
// The same, to the thread's own tree and start.
void stack_bring(Thread *thread, ShadowStack *stack);
