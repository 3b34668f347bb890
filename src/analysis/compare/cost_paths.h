// The costs that come from call paths: calls, the heap's, and everything inclusive.
#pragma once

#include "analysis/compare/costs.h"

// Adds them to the items. costs->paths must be open. Fails if the heap's tables name nodes that are not there.
bool cost_paths_add(RunCosts *costs, Error *err);

// Each node's value of an own kind that was measured. An allocation is at the allocator's node. The caller frees the
// result.
uint64_t *cost_paths_by_node(const RunCosts *costs, CostKind kind);

// The item of a node's function, or PROFILE_NONE for a marker.
uint32_t cost_paths_item(const RunCosts *costs, uint32_t node, CostLevel level);
