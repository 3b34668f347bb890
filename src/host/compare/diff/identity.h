// Sorts a profile's modules, regions and functions into the items that they are parts of.
#pragma once

#include "compare/diff/run_costs.h"

// Each makes the items of its level, without values, and returns the item for each of the profile's rows. The caller
// frees that. Modules come before functions.
uint32_t *identify_modules(RunCosts *costs);
uint32_t *identify_regions(RunCosts *costs);
// A region that is no benchmark, or was not chosen, gets PROFILE_NONE.
uint32_t *identify_benchmarks(RunCosts *costs);
// In a run that knows inlined functions, the result goes on with each ProfileInline.
uint32_t *identify_functions(RunCosts *costs, const uint32_t *module_of);

// Hashes a text, which may be NULL, into a key.
uint64_t identity_key(uint64_t key, const char *text);
