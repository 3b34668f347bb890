// The items of a run and their costs. costs.h makes and reads them.
#pragma once

#include "compare/growth/fit.h"
#include "query/query.h"

typedef enum { LEVEL_RUN, LEVEL_MODULE, LEVEL_REGION, LEVEL_BENCHMARK, LEVEL_FUNCTION, LEVEL_COUNT } CostLevel;

// Such a thing is a part of the run, with all the code that ran in it.
static inline bool level_is_of_scopes(CostLevel level) { return level == LEVEL_REGION || level == LEVEL_BENCHMARK; }

#define COST_RUN_NAME "total"

// The run, a module, a region, one lap of a benchmark, or a function.
typedef struct {
  const char *name;
  const char *full_name;       // what it is known by across rebuilds; a module's has no version
  const char *symbol;          // of a function's first part; or NULL
  const char *file;            // a function's source; or NULL
  const char *aliases;         // of that part; or NULL
  const char *const *twins;    // the full names of the functions folded into it, and then NULL; or NULL
  const char *build_id;        // of a module; or NULL
  const char *failure;         // of a benchmark, which then has no costs; or NULL
  uint64_t laps;               // of a benchmark: how many were counted
  uint32_t module;             // of a function
  uint32_t line;               // or 0
  uint32_t unnamed_size;       // of a function that has no symbol; else 0
  bool is_program, is_system;  // for a function, as for its module
  bool has_run;
  bool is_inlined;        // of a function: some of it ran, or may have, inside others
  bool is_only_inlined;   // and it has no code of its own
  bool is_apart;          // its inlined code counts as its own, and not as that of the functions that hold it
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
  uint64_t callees;  // a fingerprint of the names that it calls; 0 if none is known
  uint64_t value;    // a call or an allocation is at the line that made it
} CostLine;

typedef VECTOR(CostLine) CostLines;
typedef VECTOR(uint64_t) CostValues;

// One cost of every item.
typedef struct CostColumn {
  Metric metric;  // from a baseline, only its names are known
  bool is_inclusive;
  struct CostColumn *own;           // itself, unless it is inclusive
  CostValues values[LEVEL_COUNT];   // read them with cost_of
  CostValues with_copies;           // by function; read them with cost_with_copies
  bool *is_estimate;                // for each of those; or NULL
  CostLines lines;                  // read them with costs_lines
  bool *is_shortened[LEVEL_COUNT];  // see query/shortened.h
} CostColumn;

// Borrows from its profile, if it has one.
typedef struct {
  const Profile *profile;  // NULL if it was read from a baseline, as is the query
  Query *query;            // of the scopes that were counted
  const bool *scopes;
  ProfileTexts command, options;
  const char *cpu_level;
  uint32_t cycle_model;                         // see machine_model_id; 0 for a run without cycles
  uint64_t clock_readings, own_clock_readings;  // see pace/pace.h; from compared_is_fixed_work on
  CostItems items[LEVEL_COUNT];    // one run; functions that never ran are there too, if the profile lists them
  uint32_t *item_of[LEVEL_COUNT];  // for each of the profile's functions; for a level of scopes, each scope
  uint64_t laps;                   // from costs_divide on; else 0
  bool has_only_laps;              // of a narrowed baseline: the run's costs are those of one lap of each benchmark
  bool has_apart;                  // some function is
  bool knows_inlined;              // then the functions' `item_of` goes on with each ProfileInline
  VECTOR(CostColumn *) columns;    // all that a baseline has, or those that were asked of a profile
  VECTOR(const char *) notes;
  Arena arena;
} RunCosts;

static inline CostItem *costs_add_item(RunCosts *costs, CostLevel level, CostItem item) {
  item.level = level;
  item.index = (uint32_t)costs->items[level].count;
  VECTOR_PUSH(&costs->items[level], item);
  return &costs->items[level].items[item.index];
}
