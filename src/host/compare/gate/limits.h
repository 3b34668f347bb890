// What `check` holds a run to, from its options and its files. docs/reference/checks.md has the syntax.
#pragma once

#include "compare/diff/costs.h"
#include "compare/gate/amount.h"

typedef enum {
  BOUND_CEILING,     // instructions=30M
  BOUND_RISE,        // instructions=2%, or +500
  BOUND_FALL,        // instructions=-50%
  BOUND_MODEL,       // growth=n log n
  BOUND_SAME_MODEL,  // growth=same
} Bound;

typedef struct {
  CostLevel level;
  const char *pattern;  // NULL for each thing of the level
  CostName cost;        // for a model, own_instructions
  Bound bound;
  Amount amount;
  Fit model;
  const char *text;    // the value as it was typed
  const char *origin;  // FILE:LINE, or the option
} Limit;

typedef struct {
  const char *metric;  // NULL for all those that have none of their own
  Amount amount;       // a percentage is of the old run's total
} LeastChange;

// A zeroed one is empty.
typedef struct {
  VECTOR(Limit) all;
  VECTOR(LeastChange) least_changes;  // the last one for a metric stands
  ProfileTexts ignore;                // as for --ignore
  ProfileTexts removed;               // patterns for the benchmarks that may be gone
  int exit_status;                    // or ANY_EXIT_STATUS
  Arena arena;
} Limits;

bool limits_read_file(Limits *limits, const char *path, Error *err);

// Each takes the value of an option. What it sets replaces what a file did.
bool limits_add(Limits *limits, CostLevel level, const char *text, Error *err);
bool limits_set_least_change(Limits *limits, const char *text, Error *err);
bool limits_allow_removed(Limits *limits, const char *pattern, Error *err);
bool limits_set_exit_status(Limits *limits, const char *text, Error *err);

void limits_free(Limits *limits);

static inline bool limit_is_on_growth(const Limit *limit) { return limit->bound >= BOUND_MODEL; }
static inline const char *limit_metric(const Limit *limit) {
  return limit_is_on_growth(limit) ? "growth" : cost_key(limit->cost);
}

// Whether the two bound one metric of one level in one way, so that the one with a pattern is an exception to the
// other.
bool limits_are_alike(const Limit *left, const Limit *right);
