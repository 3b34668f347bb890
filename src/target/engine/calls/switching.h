// Switches between shadow stacks.
//
// A stack that is left waits in a table, under the rsp with which its top call would return. Any thread may resume it.
//
// A function that loads rsp and then calls is a host: its callees may be on a borrowed stack, as Go's scheduler is.
// They go on in the host's shadow stack, which then also waits under the rsp with which the host would return.
#pragma once

#include "engine/calls/shadow.h"

// Whether the code is in the frame's function, or in one that jumped to that, as a function does to its cold part.
bool frame_is_in_function(Thread *thread, const ShadowStack *stack, size_t depth, TargetAddress code);
// Whether the call at this depth could return to the address. Needs the lock.
bool frame_could_return_to(Thread *thread, const ShadowStack *stack, size_t depth, TargetAddress address);
// `code` is where the thread goes on, or 0 for a call.
bool switching_resume(Thread *thread, TargetAddress rsp, TargetAddress code, TargetAddress resumption);
bool switching_take_over(Thread *thread, TargetAddress rsp, TargetAddress code);
void switching_begin_stack(Thread *thread, TargetAddress code);
// As stack_move, for each suspended stack whose frames are in one tree. Needs the lock.
void switching_move_suspended(Thread *thread, const Tree *from, Tree *to, Map *known);
