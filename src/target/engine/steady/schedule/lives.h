// How threads and processes enter and leave the schedule, and signal one another. A thread that is not in it may call
// any of these but lives_signal.
#pragma once

#include "engine/linux/syscall.h"

// Makes a call of the clone family, and starts the schedule if this is the first.
SyscallHandler lives_clone;
// The events of that call, with the engine lock. They return false if the child is not scheduled.
bool lives_cloned(Thread *child, Thread *parent);
bool lives_forked(Thread *thread);
// For a child, before its first turn.
void lives_begin(Thread *thread);

// These go around an exec, with the engine lock. The new engine passes the first one's result to the last.
uint32_t lives_before_exec(Thread *thread);
void lives_after_failed_exec(Thread *thread);
void lives_after_exec(Thread *thread, uint32_t number);

// The thread's next system call ends it.
void lives_exit(Thread *thread, bool ends_process);

// For the calls that send a signal.
SyscallHandler lives_signal;
