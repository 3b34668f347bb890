// Orders things by cost, so that a part can keep the costliest.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The indexes of the nonzero costs, costliest first, and equal ones by index. The caller frees the result.
uint32_t *rank_costs(const uint64_t *costs, size_t count, size_t *ranked);
// The same, but only the first `top` are sure to be there. `ranked` is still the number of all that have a cost.
uint32_t *rank_top_costs(const uint64_t *costs, size_t count, size_t top, size_t *ranked);
