// The costs that come from call paths: calls, the heap's, and everything inclusive.
#pragma once

#include "compare/diff/costs.h"

// Adds them to the items. costs->paths must be open. Fails if the heap's tables name nodes that are not there.
bool cost_paths_add(RunCosts *costs, Error *err);

// Each node's value of an own kind that was measured. An allocation is at the allocator's node. The caller frees the
// result.
uint64_t *cost_paths_by_node(const RunCosts *costs, CostKind kind);

// The item of a node's function, or PROFILE_NONE for a marker.
uint32_t cost_paths_item(const RunCosts *costs, uint32_t node, CostLevel level);

// The node whose call is charged with an allocation: the innermost call that the user's code made, as in `census heap`.
static inline uint32_t cost_paths_allocating_call(const RunCosts *costs, uint32_t allocator_node) {
  return costs->own_calls[allocator_node] ? costs->own_calls[allocator_node] : allocator_node;
}

// The node of the function that has a node's value of an own kind as its own.
static inline uint32_t cost_paths_owner(const RunCosts *costs, uint32_t node, CostKind kind) {
  return node && cost_is_of_heap(kind) ? costs->paths.nodes.items[cost_paths_allocating_call(costs, node)].parent
                                       : node;
}

// The line of an edge that has a caller: the user's own, if a library's header was inlined there. Its file may be
// PROFILE_NONE.
ProfileLine cost_paths_site(const RunCosts *costs, const PathEdge *edge);
