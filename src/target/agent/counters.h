// The counters of --coverage. A process's threads and forked children all add to the same ones. Both need the lock.
#pragma once

#include "agent/module.h"

// Puts the module's counters in the raw file, and says there what they count.
void counters_add(const Module *module);
void counters_forked(void);
