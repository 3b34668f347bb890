// Two runs side by side, with the modules, regions and functions of one paired with those of the other.
//
//   costs_make(old_profile, &filter, &old, err);  costs_make(new_profile, &filter, &new, err);
//   Comparison comparison = comparison_make(&old, &new);
//   Cost cost = comparison_cost(&comparison, name);
#pragma once

#include "compare/diff/costs.h"

typedef enum { SIDE_OLD, SIDE_NEW, SIDE_COUNT } Side;

static inline const char *side_name(Side side) { return side == SIDE_OLD ? "old" : "new"; }

typedef struct {
  const CostItem *of[SIDE_COUNT];  // one may be NULL
  bool is_focused, is_ignored;     // of a function; by the options of those names
  bool is_chosen;                  // it is left after the filters
} CostPair;

typedef VECTOR(CostPair) CostPairs;

// Borrows the costs.
typedef struct {
  RunCosts *runs[SIDE_COUNT];
  CostPairs pairs[LEVEL_COUNT];  // first those of the new run's items, in their order; then what only the old one has
  uint32_t *pair_of[SIDE_COUNT][LEVEL_COUNT];  // by item
  bool has_focus, main_only;
  bool is_filtered;  // some function is not chosen
} Comparison;

Comparison comparison_make(RunCosts *old, RunCosts *new);
void comparison_free(Comparison *comparison);

// One cost in both runs.
typedef struct {
  CostName name;
  CostColumn *of[SIDE_COUNT];  // NULL where it was not measured
  bool with_copies;            // see cost_with_copies
} Cost;

static inline bool cost_is_in_both(Cost cost) { return cost.of[SIDE_OLD] && cost.of[SIDE_NEW]; }

Cost comparison_cost(const Comparison *comparison, CostName name);
// What is compared if no metric is named: cycles if both runs have them, or else the new run's usual cost.
CostName comparison_usual_name(const Comparison *comparison);

// Applies --focus, --ignore and --main-only. The own costs of the runs and their modules become those of the chosen
// functions. A pattern that matches nothing leaves a note in the table; an invalid one fails.
bool comparison_filter(Comparison *comparison, const Filter *filter, Table *table, Error *err);

// A flag for each pair of a level: those that the pattern matches most strongly. The caller frees the result. If it is
// invalid or matches nothing, sets err and returns NULL.
bool *comparison_match(const Comparison *comparison, CostLevel level, const char *text, Error *err);

static inline bool pair_is_inlined(const CostPair *pair) {
  return (pair->of[SIDE_OLD] && pair->of[SIDE_OLD]->is_inlined) ||
         (pair->of[SIDE_NEW] && pair->of[SIDE_NEW]->is_inlined);
}

// The new item if there is one.
static inline const CostItem *pair_item(const CostPair *pair) { return pair->of[pair->of[SIDE_NEW] != NULL]; }

static inline uint64_t pair_value(const CostPair *pair, Side side, Cost cost) {
  return (cost.with_copies ? cost_with_copies : cost_of)(cost.of[side], pair->of[side]);
}

// The pair of one of the functions of a side's profile.
static inline uint32_t comparison_pair_of(const Comparison *comparison, Side side, uint32_t function) {
  return comparison->pair_of[side][LEVEL_FUNCTION][comparison->runs[side]->item_of[LEVEL_FUNCTION][function]];
}

// The pair of the module that a pair of functions is in.
static inline uint32_t comparison_module_of(const Comparison *comparison, const CostPair *function) {
  return comparison->pair_of[function->of[SIDE_NEW] != NULL][LEVEL_MODULE][pair_item(function)->module];
}

// Whether the old side tells what the things of a level cost. A baseline may not, and a RunCosts of zeros does not.
static inline bool comparison_knows_old(const Comparison *comparison, CostLevel level, Cost cost) {
  return comparison->runs[SIDE_OLD]->items[level].count && cost.of[SIDE_OLD];
}
