// Loops that the clock ends, found by following the time through the machine code that ran.
#pragma once

#include "compare/pace/run_code.h"

// If such loops hold much of what was chosen, the block that ends the costliest. Else PROFILE_NONE.
uint32_t deadlines_find(RunCode *code);
