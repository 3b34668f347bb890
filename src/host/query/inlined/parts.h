// What the copies of inlined functions cost: in all, which is counted, and on each call path.
#pragma once

#include "query/query.h"

// Whether an amount is an instruction's. The others belong to whole calls, and so to no inlined code.
static inline bool metric_is_in_copies(const Metric *metric) {
  return metric->sum == ADDS_UP && !metric_is_of_calls(metric);
}

// Each copy's own cost in the chosen scopes. `functions` has a flag for those whose copies are wanted, or is NULL for
// all. The caller frees the result.
uint64_t *inlined_by_copy(Query *query, const Metric *metric, const bool *functions);
// What one execution of a stretch of a block adds to the metric.
uint64_t inlined_stretch_weight(Query *query, const Metric *metric, uint32_t block, Stretch stretch);

// Takes sums that have the chosen functions whole, and the others not at all. Adds the inlined code that the patterns
// choose, and takes off what they leave out.
void inlined_narrow(Query *query, const Metric *metric, Grouping functions, uint64_t *sums);

// The part of a node's own cost that is one copy's.
typedef struct {
  uint32_t node;
  uint32_t copy : 31;
  uint32_t is_estimate : 1;  // its function also ran on paths of other groups
  uint64_t amount;
} InlinedPart;

typedef struct {
  VECTOR(InlinedPart) all;  // by node
} InlinedParts;

// A node's parts never exceed its own cost, and those of all a function's nodes add up to each copy's. `groups` has a
// number for each node: 0 if it is not wanted, and the same for those that will be added up. With NULL, all are wanted
// apart. A function that the patterns split is always wanted. The caller frees `all`.
InlinedParts inlined_parts(Query *query, const Metric *metric, const uint32_t *groups);
// The same after query_weigh_paths, of those that the filters choose.
InlinedParts inlined_chosen_parts(Query *query, const Metric *metric, const uint32_t *groups);
// Does for the own costs of the chosen nodes what inlined_narrow does for functions.
void inlined_narrow_nodes(Query *query, const Metric *metric, uint64_t *own);

bool inlined_part_is_chosen(const Query *query, const InlinedPart *part);
// Marks a row of the query's table as an estimate, or with NULL all of it.
void inlined_note_sharing(const Query *query, const Metric *metric, const Row *row);
