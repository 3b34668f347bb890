// What each inlined call cost with all that it led to, and each source function wherever its code is.
#pragma once

#include "query/query.h"

// Frames with the same number are one source function. `of` has a number for each function and then for each
// ProfileInline, and `count` is more than any.
typedef Grouping SourceGrouping;

// A call counts only where its source function is not also further out on the path.
typedef struct {
  uint64_t *own, *inclusive;  // by ProfileInline
  uint64_t *of_groups;        // inclusive, whether inlined or called; only of those that were inlined somewhere
  bool *is_estimate;          // by group
  VECTOR(uint32_t) nested;    // the nodes that are nested only in an inlined copy of their function
} InlinedCallCosts;

// `below` has each node's inclusive cost. If the query's paths were weighed, only what the filters chose counts.
// `holders` has a flag for each function whose calls are wanted, or is NULL for all.
InlinedCallCosts inlined_call_costs(Query *query, const Metric *metric, const uint64_t *below, SourceGrouping sources,
                                    const bool *holders);
void inlined_call_costs_free(InlinedCallCosts *costs);

typedef struct {
  uint64_t *own;         // of its own source only: the groups add up to the run
  uint64_t *with_inner;  // with all that was inlined into it
  uint64_t *inclusive;   // these two are NULL without `called`
  bool *is_estimate;     // of `inclusive`
} SourceCosts;

// By group, for the chosen scopes and code. Unless `is_apart` is NULL, it has a flag for each group, and the inlined
// code of the others stays in the `own` cost of what holds it. `called` has the inclusive costs without inlined code,
// or is NULL.
SourceCosts inlined_source_costs(Query *query, const Metric *metric, SourceGrouping sources, const bool *is_apart,
                                 const uint64_t *called);
void source_costs_free(SourceCosts *costs);
