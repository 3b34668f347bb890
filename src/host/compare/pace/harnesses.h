// The benchmark harnesses that choose their number of laps by the clock, unless they are told it.
#pragma once

#include "compare/pace/run_code.h"

// If one did so, or may have, `why` names it and the remedy. `readings` are those of a Pace.
bool harnesses_find(const RunCode *code, uint64_t readings, Error *why);
