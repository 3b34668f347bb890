// --reproducible: holds still what differs from one run of a program to the next, and notes what it cannot.
//
// Time, random bytes and addresses come from the engine instead of the kernel. Unless --parallel was given, the threads
// of all the run's processes take turns: see schedule/.
#pragma once

#include "engine/linux/syscall.h"
#include "engine/steady/notes.h"

static inline bool steady_is_on(void) { return run.plan.reproducible; }

// For the first thread of a program, after the measures have been added. `inherited` is zero unless it came by exec.
void steady_start(Thread *thread, const LaunchSteady *inherited);
// What exec must pass on to a new engine. These three need the engine lock.
LaunchSteady steady_bequest(Thread *thread);
void steady_exec_failed(Thread *thread);
// The process is about to go on without the engine.
void steady_go_native(Thread *thread);
// The same, for an engine that cannot start after an exec.
void steady_fail_to_start(const LaunchSteady *inherited);

// The thread's next system call ends it.
void steady_exit(Thread *thread, bool ends_process);
// For a thread outside the cache whose `turn_is_spent` is set.
void steady_end_turn(Thread *thread);
// For the instruction.
void steady_pause(Thread *thread);

// Takes every system call in the stead of its usual handler.
SyscallHandler steady_syscall;
