// A run reduced to what comparisons need: the costs of the whole, and of its modules, regions and functions.
//
// A function here is one of the source: its cold parts, its clones and Rust's instances of it are added up.
#pragma once

#include "compare/diff/cost_name.h"
#include "compare/diff/run_costs.h"

const char *cost_level_name(CostLevel level);

// Counts the filter's process, thread and region; its other parts act on a Comparison. On failure, sets err. Free the
// costs either way.
bool costs_make(const Profile *profile, const Filter *filter, RunCosts *costs, Error *err);
void costs_free(RunCosts *costs);
// Narrows a suite's baseline as --benchmark does a profile, unless it was written so. On failure, sets err.
bool costs_keep_benchmarks(RunCosts *costs, const char *text, Error *err);
// The parts of a filter that costs_make applies.
Filter costs_scope_filter(const Filter *filter);

// A flag for each scope: the counted ones of a region or benchmark. The caller frees the result.
bool *costs_scopes_of(const RunCosts *costs, const CostItem *part);

// The caller frees the vector.
Metrics costs_metrics(const RunCosts *costs);
// What is compared if no metric is named: instructions, or else time.
CostName costs_usual_name(RunCosts *costs);
// NULL if the run has no such cost, or did not see it whole. The error is about `which`, as in "the old run".
CostColumn *costs_column(RunCosts *costs, CostName name, const char *which, Error *err);
// The same, but `why` is only the cause or the remedy.
CostColumn *costs_column_of(RunCosts *costs, const Metric *metric, bool is_inclusive, Error *why);
static inline CostColumn *costs_find(RunCosts *costs, CostName name) {
  return costs_column(costs, name, "", &(Error){0});
}
// An empty one, which is inclusive if `own` is given.
CostColumn *costs_add_column(RunCosts *costs, const Metric *metric, CostColumn *own);
// Counts the functions' costs again, after a change to `is_apart`.
void costs_recount_functions(RunCosts *costs);
// Makes the own costs of the run, its functions and their lines those of one lap.
void costs_divide(RunCosts *costs, uint64_t laps);
// Takes a function's own cost out of the run's and its module's.
void cost_column_leave_out(CostColumn *column, const CostItem *function);

// Of an own cost. The column may be NULL.
const CostLines *costs_lines(RunCosts *costs, CostColumn *column);
void cost_lines_sort(CostLines *lines);

// 0 if either is NULL. Nothing is outside a run or a region, so their inclusive costs are their own.
static inline uint64_t cost_of(const CostColumn *column, const CostItem *item) {
  if (!column || !item) return 0;
  const CostColumn *holder = item->level == LEVEL_RUN || level_is_of_scopes(item->level) ? column->own : column;
  return item->index < holder->values[item->level].count ? holder->values[item->level].items[item->index] : 0;
}

static inline bool cost_is_shortened(const CostColumn *column, const CostItem *item) {
  return column && item && item->index < column->values[item->level].count && column->is_shortened[item->level] &&
         column->is_shortened[item->level][item->index];
}

// As if a function had not been inlined anywhere. What was inlined into it still counts as its own.
static inline uint64_t cost_with_copies(const CostColumn *column, const CostItem *item) {
  bool has_copies = column && item && item->is_inlined && item->index < column->with_copies.count;
  return has_copies ? column->with_copies.items[item->index] : cost_of(column, item);
}

// The system's libraries and headers have very many such functions, and few limits are about them. So no baseline lists
// them, and a pattern prefers any other function of the name.
static inline bool cost_item_is_foreign_inline(const CostItem *item) {
  return item->is_only_inlined && (item->is_system || (item->file && source_is_system(item->file)));
}

// The function that an inlined call is of, in a run that knows them.
static inline uint32_t costs_item_of_call(const RunCosts *costs, uint32_t call) {
  return costs->item_of[LEVEL_FUNCTION][costs->profile->functions.count + call];
}

static inline CostItem *costs_run(const RunCosts *costs) { return costs->items[LEVEL_RUN].items; }
static inline bool cost_item_ran(const CostItem *item) { return item && item->has_run; }

// The module or function of a node of the query's paths, or PROFILE_NONE for a marker.
static inline uint32_t costs_item_at(const RunCosts *costs, uint32_t node, CostLevel level) {
  uint32_t function = paths_edge(&costs->query->selection.paths, node)->callee;
  return function == PROFILE_NONE ? PROFILE_NONE : costs->item_of[level][function];
}
