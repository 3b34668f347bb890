// Adds up a profile's heap sites. `scopes` has a flag for each scope, or is NULL for all.
//
// Separate heaps peak at different moments, so `peak_bytes` is summed within a heap and is the greatest across heaps.
#pragma once

#include "profile/heap.h"

// The figures of one call path: see profile/paths.h.
typedef struct {
  uint32_t node;
  bool is_judged;  // it left no block live, or one of its heaps was scanned for leaks
  HeapFigures figures;
} HeapSum;

typedef VECTOR(HeapSum) HeapSums;

// By rising node. The caller frees the result.
HeapSums heap_sum_by_node(const Profile *profile, const bool *scopes);
// The same for the flagged nodes, each of which is added to the node that `groups` gives for it.
HeapSums heap_sum_by_group(const Profile *profile, const bool *scopes, const bool *nodes, const uint32_t *groups);
// Its node is 0. `nodes` has a flag for each node, or is NULL for all.
HeapSum heap_sum_all(const Profile *profile, const bool *scopes, const bool *nodes);
