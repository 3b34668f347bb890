// The call graph: a tree's nodes, summed by caller and callee.
#pragma once

#include "query/paths/frames.h"

typedef struct {
  FrameId caller, callee;
  uint64_t site;  // 0 when there is none, or when sites are merged
  uint64_t calls;
  uint64_t inclusive;  // of the calls that were not inside another call of the callee
} Arc;

typedef VECTOR(Arc) Arcs;

// Sorted by caller, site and callee. With by_site, the caller is the function that holds the site, which may be a cold
// part. The caller frees the result.
Arcs arcs_make(const Profile *profile, const Paths *paths, bool by_site);

// For each FrameId, the sum of its nodes' costs, in which recursion counts once. The caller frees the result.
PathCost *arcs_frame_costs(const Profile *profile, const Paths *paths);
