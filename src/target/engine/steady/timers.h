// Alarms and interval timers. They run in real time, and once one has fired, the program's clocks say that it was due.
#pragma once

#include "engine/linux/syscall.h"

// Moves the thread's time on to that of the latest timer that has fired.
void timers_catch_up(Thread *thread);
// In a child of fork, with the engine lock.
void timers_forget_uninherited(void);

SyscallHandler timers_alarm, timers_setitimer, timers_create, timers_delete, timers_settime;
