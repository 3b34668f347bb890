// Each thread's main loop: find the code for the target's rip, run it, and see to whatever made it leave the cache.
#pragma once

#include "engine/thread.h"

_Noreturn void dispatch(Thread *thread);
