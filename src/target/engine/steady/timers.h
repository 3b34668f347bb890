// Alarms and interval timers. They run in real time.
#pragma once

#include "engine/linux/syscall.h"

SyscallHandler timers_alarm, timers_setitimer, timers_create, timers_delete, timers_settime;
