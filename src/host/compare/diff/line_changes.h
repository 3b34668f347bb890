// Pairs the lines of two runs, although edits have moved them.
#pragma once

#include "compare/diff/comparison.h"

typedef struct {
  const CostPair *function;
  const CostLine *of[SIDE_COUNT];  // one may be NULL
  CostKind kind;
  bool is_old_unknown;  // a baseline left this function's lines, or this kind, out
} LineChange;

typedef VECTOR(LineChange) LineChanges;

// The lines of the chosen functions whose cost of an own kind differs, or else is not 0 if `with_same`, in no order.
// The caller frees the vector.
LineChanges line_changes_find(const Comparison *comparison, CostKind kind, bool with_same);

static inline uint64_t line_change_value(const LineChange *change, Side side) {
  return change->of[side] ? change->of[side]->values[change->kind] : 0;
}
