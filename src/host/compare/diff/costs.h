// A run reduced to what comparisons need: the costs of the whole, and of its modules, regions and functions.
//
// A function here is one of the source: its cold parts, its clones and Rust's instances of it are added up.
#pragma once

#include "compare/diff/cost_name.h"
#include "compare/growth/fit.h"
#include "query/query.h"

typedef enum { LEVEL_RUN, LEVEL_MODULE, LEVEL_REGION, LEVEL_FUNCTION, LEVEL_COUNT } CostLevel;

const char *cost_level_name(CostLevel level);

#define COST_RUN_NAME "total"

// The run, a module, a region or a function.
typedef struct {
  const char *name;
  const char *full_name;       // what it is known by across rebuilds; a module's has no version
  const char *symbol;          // of a function's first part; or NULL
  const char *file;            // a function's source; or NULL
  const char *aliases;         // of that part; or NULL
  const char *build_id;        // of a module; or NULL
  uint32_t module;             // of a function
  uint32_t line;               // or 0
  uint32_t unnamed_size;       // of a function that has no symbol; else 0
  bool is_program, is_system;  // for a function, as for its module
  bool has_run;
  bool has_lines;         // of a function: all of them are known
  bool is_left_out;       // of a function, by the filters
  uint64_t instructions;  // its own, which help to pair it
  CostLevel level;
  uint32_t index;  // among those of its level
  Fit fit;         // see growth/growth.h
} CostItem;

typedef VECTOR(CostItem) CostItems;

// Sorted by function, file and line.
typedef struct {
  uint32_t function;
  uint32_t line;       // 0, and no file, for code that has none
  const char *file;    // or NULL
  const char *hash;    // of the file's contents; or NULL
  uint32_t code_size;  // how many different instructions ran; 0 if that is not known
  uint64_t instructions;
  uint64_t value;  // a call or an allocation is at the line that made it
} CostLine;

typedef VECTOR(CostLine) CostLines;
typedef VECTOR(uint64_t) CostValues;

// One cost of every item.
typedef struct CostColumn {
  Metric metric;  // from a baseline, only its names are known
  bool is_inclusive;
  struct CostColumn *own;          // itself, unless it is inclusive
  CostValues values[LEVEL_COUNT];  // read them with cost_of
  CostLines lines;                 // read them with costs_lines
} CostColumn;

// Borrows from its profile, if it has one.
typedef struct {
  const Profile *profile;  // NULL if it was read from a baseline, as is the query
  Query *query;            // of the scopes that were counted
  const bool *scopes;
  ProfileTexts command, options;
  const char *cpu_level;
  CostItems items[LEVEL_COUNT];    // one run; functions that never ran are there too, if the profile lists them
  uint32_t *item_of[LEVEL_COUNT];  // for each of the profile's functions; the regions are for each of its scopes
  VECTOR(CostColumn *) columns;    // all that a baseline has, or those that were asked of a profile
  VECTOR(const char *) notes;
  Arena arena;
} RunCosts;

// Counts the filter's process, thread and region; its other parts act on a Comparison. On failure, sets err. Free the
// costs either way.
bool costs_make(const Profile *profile, const Filter *filter, RunCosts *costs, Error *err);
void costs_free(RunCosts *costs);
// The parts of a filter that costs_make applies.
Filter costs_scope_filter(const Filter *filter);
CostItem *costs_add_item(RunCosts *costs, CostLevel level, CostItem item);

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
// Takes a function's own cost out of the run's and its module's.
void cost_column_leave_out(CostColumn *column, const CostItem *function);

// Of an own cost. The column may be NULL.
const CostLines *costs_lines(RunCosts *costs, CostColumn *column);
void cost_lines_sort(CostLines *lines);

// 0 if either is NULL. Nothing is outside a run or a region, so their inclusive costs are their own.
static inline uint64_t cost_of(const CostColumn *column, const CostItem *item) {
  if (!column || !item) return 0;
  const CostColumn *holder = item->level == LEVEL_RUN || item->level == LEVEL_REGION ? column->own : column;
  return item->index < holder->values[item->level].count ? holder->values[item->level].items[item->index] : 0;
}

static inline CostItem *costs_run(const RunCosts *costs) { return costs->items[LEVEL_RUN].items; }
static inline bool cost_item_ran(const CostItem *item) { return item && item->has_run; }

// The module or function of a node of the query's paths, or PROFILE_NONE for a marker.
static inline uint32_t costs_item_at(const RunCosts *costs, uint32_t node, CostLevel level) {
  uint32_t function = paths_edge(&costs->query->selection.paths, node)->callee;
  return function == PROFILE_NONE ? PROFILE_NONE : costs->item_of[level][function];
}
