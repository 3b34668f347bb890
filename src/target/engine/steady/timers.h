// Alarms and interval timers. They go by the program's clock under the schedule, and else by real time.
#pragma once

#include "engine/linux/syscall.h"

SyscallHandler timers_alarm, timers_setitimer, timers_create, timers_getoverrun, timers_delete, timers_settime,
    timers_gettime;
