// Calls that wait for a limited time. They take as long as they would natively, and move the program's clocks on.
#pragma once

#include "engine/linux/syscall.h"

enum { SYS_FUTEX_WAIT = 455 };  // newer than the C library

// For a call that is given a time-out.
SyscallHandler waits_run;
// For one that receives from a socket, which may have a time-out of its own.
SyscallHandler waits_on_socket;
// For one whose time-outs the engine cannot see.
SyscallHandler waits_in_real_time;
