// Scheduled calls that can be tried without blocking by a time-out of zero or a flag.
#pragma once

#include "engine/linux/syscall.h"

// Sleeps, poll, select, epoll, waits for signals, semaphores and POSIX queues.
SyscallHandler polls_timed;
// Waits for children, locks of files and System V queues.
SyscallHandler polls_flagged;
