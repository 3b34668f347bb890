// Exchanges the ids of processes and threads in a system call: real ones go to the kernel, and others come back.
#pragma once

#include <signal.h>

#include "engine/linux/syscall.h"

// Has `handler` make the call.
long id_calls_run(Syscall *call, SyscallHandler *handler);
// For a signal that the program takes: gives its sender's id, or its timer's overruns.
void id_calls_show_signal(siginfo_t *info);
