// The call graph: the nodes of the call paths, summed by call site and callee, or by caller and callee.
#pragma once

#include "query/paths/frames.h"
#include "query/query.h"

typedef struct {
  FrameId caller, callee;
  const PathEdge *edge;  // where sites are merged, that of the costliest node
  uint64_t calls;
  uint64_t nested_calls;      // those inside another call of the callee, whose costs stay with the outer one
  uint64_t *own, *inclusive;  // for each of the query's metrics
  uint64_t time_ns, self_time_ns;
  bool is_timed;
} CallSum;

typedef struct {
  bool merges_sites, with_times;
  const bool *callers, *callees;  // a flag for each function that is wanted as one; NULL for all
} CallChoice;

typedef struct {
  VECTOR(CallSum) all;  // in the order of their first nodes
  Arena arena;
} CallSums;

// Borrows from the query, whose paths must be weighed.
CallSums call_sums_make(const Query *query, CallChoice choice);
void call_sums_free(CallSums *sums);
