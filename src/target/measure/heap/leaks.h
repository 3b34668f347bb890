// Tells lost blocks from reachable ones, at the end of a process.
#pragma once

#include "measure/heap/roots.h"

// Adds the verdicts to the sites. Needs the engine lock, which keeps the mappings as they are. False, with a warning,
// if it cannot be done.
bool leaks_scan(Thread *ending, Parting parting);
