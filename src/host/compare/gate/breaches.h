// Applies limits to a comparison.
#pragma once

#include "compare/diff/comparison.h"
#include "compare/gate/limits.h"

typedef struct {
  const Limit *limit;
  const CostPair *pair;
  Cost cost;
  uint64_t allowed;  // the most, or for BOUND_FALL the least; 0 for a model
} Breach;

typedef struct {
  VECTOR(Breach) all;  // by level, then by limit, and then the worst first
  size_t too_small;    // changes that only a least change kept out
} Breaches;

// Without an old run, the old side has no items. Fails, naming the limit, if it cannot be applied: it matches nothing,
// or needs what was not measured. Free the vector either way.
bool breaches_find(const Comparison *comparison, const Limits *limits, Breaches *breaches, Table *notes, Error *err);
