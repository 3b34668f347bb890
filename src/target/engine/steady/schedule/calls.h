// The schedule's side of each system call, and of the end of a turn.
#pragma once

#include "engine/linux/syscall.h"

// For a thread that is in the schedule. `usual` is the handler that one outside it would get.
long scheduled_call(Syscall *call, SyscallHandler *usual);
// Follows every call after which the thread is in the schedule.
void scheduled_return(Syscall *call);

// For calls after which threads wait for each other where the schedule cannot see it. Any thread may make them.
SyscallHandler scheduled_abandon;

// Thread.steady.turn_is_spent is set.
void scheduled_end_turn(Thread *thread);
// A pause instruction: the thread is spinning.
void scheduled_pause(Thread *thread);
