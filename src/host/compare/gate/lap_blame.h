// Finds what is to blame within one benchmark.
#pragma once

#include "compare/gate/blame.h"

// As blame_find, for a suspect of LEVEL_BENCHMARK, and with its cause. `filter` is the comparison's.
Blame lap_blame_find(Blamer *blamer, const Filter *filter, Suspect suspect, Table *table);
