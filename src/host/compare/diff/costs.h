// A run reduced to what comparisons need: the costs of the whole, and of its modules, regions and functions.
//
// A function here is one of the source: its cold parts, its clones and Rust's instances of it are added up.
#pragma once

#include "compare/growth/fit.h"
#include "query/filter.h"
#include "query/ownership.h"

// Where a kind has an inclusive twin, that follows it.
typedef enum {
  COST_INSTRUCTIONS,
  COST_INCLUSIVE,
  COST_CALLS,            // of the function
  COST_INCLUSIVE_CALLS,  // those, and all that were made below it
  COST_ALLOCATIONS,
  COST_INCLUSIVE_ALLOCATIONS,
  COST_ALLOCATED_BYTES,
  COST_INCLUSIVE_ALLOCATED_BYTES,
  COST_PEAK_BYTES,  // held when the heap was at its peak
  COST_INCLUSIVE_PEAK_BYTES,
  COST_REP_ITERATIONS,
  COST_KINDS
} CostKind;

// As in limits and JSON. NULL for COST_KINDS.
const char *cost_name(unsigned kind);
// In any letter case, with - or _. The error suggests the nearest.
bool cost_parse(const char *name, CostKind *kind, Error *err);
static inline bool cost_is_inclusive(CostKind kind) { return kind % 2; }
static inline CostKind cost_own_kind(CostKind kind) { return kind - cost_is_inclusive(kind); }
static inline bool cost_is_of_heap(CostKind kind) { return kind >= COST_ALLOCATIONS && kind < COST_REP_ITERATIONS; }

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
  bool is_own;                 // of a function, if there are paths: see ownership.h
  bool has_lines;              // RunCosts.lines has all of this function's
  uint64_t values[COST_KINDS];
  Fit fit;  // see growth/growth.h
} CostItem;

typedef VECTOR(CostItem) CostItems;

// Sorted by function, file and line.
typedef struct {
  uint32_t function;
  uint32_t line;                // 0, and no file, for code that has none
  const char *file;             // or NULL
  const char *hash;             // of the file's contents; or NULL
  uint32_t code_size;           // how many different instructions ran; 0 if that is not known
  uint64_t values[COST_KINDS];  // own kinds only; a call or an allocation is at the line that made it
} CostLine;

// Borrows from its profile, if it has one.
typedef struct {
  const Profile *profile;  // NULL if it was read from a baseline
  ProfileTexts command, options;
  const char *cpu_level;
  unsigned measured;             // bit N: CostKind N
  CostItems items[LEVEL_COUNT];  // one run; functions that never ran are there too, if the profile lists them
  VECTOR(CostLine) lines;
  uint32_t *function_of;  // for each of the profile's functions, its item
  uint32_t *region_of;    // the same for its regions
  bool *scopes;           // those of the profile that were counted
  Paths paths;            // of those scopes; empty if the profile has none
  uint32_t *own_calls;    // for each node: the innermost on its path that the user's code called; or 0
  Ownership ownership;    // if there are paths
  VECTOR(const char *) notes;
  Arena arena;
} RunCosts;

// Counts the filter's process, thread and region; its other parts act on a Comparison. The filter may be NULL. On
// failure, sets err. Free the costs either way.
bool costs_make(const Profile *profile, const Filter *filter, RunCosts *costs, Error *err);
void costs_free(RunCosts *costs);
// Why the costs lack a kind, or how to record it, as in "record with --heap".
const char *costs_remedy(const RunCosts *costs, CostKind kind);
// The parts of a filter that costs_make applies.
Filter costs_scope_filter(const Filter *filter);

// Adds to the run, and to an item among the functions and its module unless that is PROFILE_NONE.
void costs_charge(RunCosts *costs, uint32_t function, CostKind kind, uint64_t value);

// Fills in `lines`, which costs_make leaves out. Does nothing the second time, or without a profile.
void costs_add_lines(RunCosts *costs);
void costs_sort_lines(RunCosts *costs);

static inline CostItem *costs_run(const RunCosts *costs) { return costs->items[LEVEL_RUN].items; }
static inline bool costs_have(const RunCosts *costs, CostKind kind) { return costs->measured >> kind & 1; }
static inline bool cost_item_ran(const CostItem *item) {
  return item && (item->values[COST_INSTRUCTIONS] || item->values[COST_CALLS]);
}
