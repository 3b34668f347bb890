// Futexes under the schedule. Waiters are in the table, never in the kernel.
#pragma once

#include "engine/linux/syscall.h"

// Gives the calling process's private memory keys of its own.
void futexes_begin_address_space(void);

SyscallHandler futexes_call;
