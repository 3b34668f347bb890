// The kernel's share: what each system call costs, and what it does to the program's pages. Both need the engine lock.
#pragma once

#include "measure/cycles/core.h"

// The call's number is in rax.
void system_begin_call(Thread *thread, const Site *site, int runs);
void system_end_call(Thread *thread, const Site *site, long number, long result);
