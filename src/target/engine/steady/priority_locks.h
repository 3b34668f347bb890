// A lock with priority inheritance holds its owner's id, and the kernel knows only real ones. The C library uses those
// too, but a program that makes such a lock itself fills it from gettid.
#pragma once

#include "engine/linux/syscall.h"

// Whether the program expects shown ids in the lock that the call names.
bool priority_locks_show_ids(const Syscall *call);
// Has `handler` make the call while the lock holds the real id.
long priority_locks_run(Syscall *call, SyscallHandler *handler, bool shows_ids);

// For any call of futex outside the schedule.
SyscallHandler priority_locks_futex;
