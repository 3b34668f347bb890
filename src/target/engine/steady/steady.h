// --reproducible: holds still what differs from one run of a program to the next, and notes what it cannot.
//
// Time, random bytes and addresses come from the engine instead of the kernel. Each thread's are a function of what
// that thread and its ancestors did, so they do not depend on the schedule unless threads really act on one another.
#pragma once

#include "engine/linux/syscall.h"
#include "engine/steady/notes.h"

static inline bool steady_is_on(void) { return run.plan.reproducible; }

// For the first thread of a program, after the measures have been added. `inherited` is zero unless it came by exec.
void steady_start(Thread *thread, const LaunchSteady *inherited);
// What exec must pass on.
LaunchSteady steady_bequest(Thread *thread);

// Takes every system call in the stead of its usual handler.
SyscallHandler steady_syscall;
