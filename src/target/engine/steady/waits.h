// Calls that wait for a limited time. They take as long as they would natively, and move the program's clocks on.
#pragma once

#include <time.h>

#include "engine/linux/syscall.h"

enum { SYS_FUTEX_WAIT = 455 };  // newer than the C library

// When a call's time-out runs out, from the run's start, or UINT64_MAX. False if the kernel will refuse it.
bool waits_find_deadline(const Syscall *call, uint64_t *deadline_ns);
// Makes the call one that times out at once, and returns its result for that.
long waits_remove_time_out(Syscall *call, struct timespec *zero);

// For a call that is given a time-out.
SyscallHandler waits_run;
// For one that receives from a socket, which may have a time-out of its own.
SyscallHandler waits_on_socket;
// For one whose time-outs the engine cannot see.
SyscallHandler waits_in_real_time;
