// Matches frames to the stack pointer, after a return has missed, rsp was loaded or a signal handler ran.
#pragma once

#include "engine/thread.h"

// Callouts. Each finds rsp in the thread's registers.
void matching_make_room(Thread *thread, uint32_t unused);      // a call has pushed its return address
void matching_return_missed(Thread *thread, uint32_t unused);  // a return has popped its address, and the top frame
void matching_jumped(Thread *thread, uint32_t unused);         // an indirect jump is about to follow a load of rsp

// As the events of a Measure.
void matching_enter_handler(Thread *thread, TargetAddress interrupted_rsp);
void matching_leave_handler(Thread *thread, TargetAddress frame);
