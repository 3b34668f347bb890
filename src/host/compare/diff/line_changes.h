// Pairs the lines of two runs, although edits have moved them.
#pragma once

#include "compare/diff/comparison.h"

typedef struct {
  const CostPair *function;
  const CostLine *of[SIDE_COUNT];  // one may be NULL
  bool is_old_unknown;             // a baseline left this function's lines, or this cost, out
  uint64_t values[SIDE_COUNT];
} LineChange;

typedef VECTOR(LineChange) LineChanges;

// The lines of the chosen functions whose own cost differs, or else is not 0 if `with_same`, in no order.
// The caller frees the vector.
LineChanges line_changes_find(const Comparison *comparison, Cost cost, bool with_same);
