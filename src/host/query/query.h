// The one way to ask a profile what something cost: some metrics and a filter in, a figure for each group out.
//
// The groups are scopes (so threads, processes, regions and ranks), functions (so modules), nodes of the call paths,
// and in query/code.h lines, blocks and instructions. A metric that was not counted by the grouping is shared out, and
// the query leaves a note that says so.
#pragma once

#include <string.h>

#include "base/machine.h"
#include "profile/contexts.h"
#include "query/classified_code.h"
#include "query/filter.h"
#include "query/inlined/copies.h"
#include "query/metric.h"
#include "query/ownership.h"

// What a query is for decides what it may count.
typedef enum {
  QUERY_OF_RUN,
  QUERY_OF_CODE,      // lines, blocks or instructions
  QUERY_OF_SYSCALLS,  // the filter's patterns are for the names of system calls
} QueryKind;

struct Query {
  const Profile *profile;
  Selection selection;
  Table *notes;
  // Those that the filter names, or else instructions, or else time. More may follow the `shown` ones: they only keep
  // a row that would be empty.
  Metrics metrics;
  size_t shown;
  bool is_named;
  // A comparison sets this to a number for each function, which the parts of one source function share. An allocation
  // is then the own cost of the user's function that asked for it, and going from part to part is no call.
  const uint32_t *source_functions;
  const ClassifiedCode *classified;  // a caller that has one may set this
  Query *lender;    // a caller may set this to one of the same scopes, or that has no paths, whose parts are then used
  Costs *on_paths;  // for each metric, by node; from query_weigh_paths on
  Weights cycle_weights;
  bool needs_instructions;  // for providers: an entry must be of one instruction, and need have no scope
  Error failure;            // the damage that was found in a packed part, which then counts as empty

  // Private: each is made when it is first needed.
  BlockCount *block_counts;
  VECTOR(struct BlockWeights {
    uint32_t (*weigh)(const InstructionClass *class);
    uint64_t *of_blocks;
  })
  weights;
  ClassifiedCode own_classified;
  Contexts contexts;
  bool has_contexts;
  Ownership ownership;
  Copies copies;
  uint32_t *own_calls;
  uint64_t *below;
  Metric metric_below;
  struct Execution *execution;
  void (*free_execution)(struct Execution *execution);
};

// Fails if the profile lacks a metric or a pattern is invalid. Free the query either way.
bool query_open(const Profile *profile, const Filter *filter, QueryKind kind, Table *notes, Query *query, Error *err);
void query_free(Query *query);
// Gives back the memory of the call paths, which are unpacked again if they are needed.
void query_close_paths(Query *query);
// False if a figure that it gave is wrong, because the profile is damaged.
bool query_is_sound(const Query *query, Error *err);
static inline bool query_has_all_scopes(const Query *query) {
  return !memchr(query->selection.scopes, false, query->profile->scopes.count);
}

// Each of these takes any metric that the profile has, and the caller frees the result.

// The group of each scope, or of each function. Without `of`, each is its own group.
typedef struct {
  const uint32_t *of;
  size_t count;
} Grouping;

// Of the whole run, whatever the filter.
uint64_t query_total(Query *query, const Metric *metric);
// Of the chosen scopes and functions.
uint64_t query_chosen_total(Query *query, const Metric *metric);
uint64_t *query_by_scope(Query *query, const Metric *metric, Grouping grouping);
// Of the chosen scopes, for every function. One more `own` figure, at the end, is that of code in no known function.
// Recursion counts once in `inclusive`, which is made only if it is wanted and the profile has call paths.
Costs query_by_function(Query *query, const Metric *metric, Grouping grouping, bool wants_inclusive);
// The same own costs after --own-code, which needs call paths and a metric that adds up.
uint64_t *query_by_own_function(Query *query, const Metric *metric, Grouping grouping);
// Only the inclusive costs, from the own ones. The profile must have call paths.
uint64_t *query_inclusive_by_function(Query *query, const Metric *metric, Grouping grouping, const uint64_t *own);
// The own costs of only the chosen code, by groups that are given.
uint64_t *query_by_chosen_function(Query *query, const Metric *metric, Grouping grouping);
// The own costs of the chosen scopes, for every node. The leaf that stands for recursion gives its cost to its parent.
uint64_t *query_by_node(Query *query, const Metric *metric);
// Their inclusive costs. Borrowed until it is asked for another metric, or told to forget.
const uint64_t *query_below(Query *query, const Metric *metric);
void query_forget_below(Query *query);
void query_costs_free(Costs *costs);

// Filters the call paths, and fills in `on_paths`: only the chosen nodes have costs of their own. Fails if the profile
// has no paths.
bool query_weigh_paths(Query *query, Error *err);
// Of one more metric, after that.
Costs query_path_costs(Query *query, const Metric *metric);
// Whether any metric has a cost at the node or below it.
static inline bool query_reaches(const Query *query, uint32_t node) {
  for (size_t i = 0; i < query->metrics.count; i++)
    if (query->on_paths[i].inclusive[node]) return true;
  return false;
}

// The node whose function has a node's amount as its own: see `source_functions`.
uint32_t query_owner(Query *query, const Metric *metric, uint32_t node);
// The innermost node on its path that the user's code called; or 0.
uint32_t query_own_call(Query *query, uint32_t node);

// Takes as much of `rest` as `part` is of `whole`, and both shrink. Once every part is taken, nothing is left.
uint64_t share_take(uint64_t *rest, uint64_t *whole, uint64_t part);
// Each leaves a note if the metric is shared out there.
void metric_note_path_sharing(const Metric *metric, Table *notes);
void metric_note_code_sharing(const Metric *metric, Table *notes);

// The profile's packed parts, for providers. Each is borrowed from the query.
const Paths *query_paths(Query *query);
const Contexts *query_contexts(Query *query);
const BlockCount *query_block_counts(Query *query);  // of the chosen scopes, in every function
const ClassifiedCode *query_classified_code(Query *query);
const Ownership *query_ownership(Query *query);
const Copies *query_copies(Query *query);
InstructionClass query_class_of_tally(Query *query, const ProfileTally *tally);  // zeroed if it is not known
// What one execution of a block adds to the metric.
uint64_t query_block_weight(Query *query, const Metric *metric, uint32_t block);
static inline bool metric_is_in_blocks(const Metric *metric) {
  return metric->is_instructions || (metric->weigh && metric->site == SITE_COUNTED);
}
