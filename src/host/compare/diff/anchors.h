// Divides source files at the definitions of the functions that both runs have, so that lines are compared only within
// one part. That keeps a function's own lines from those that it inlined from elsewhere in the file.
#pragma once

#include "compare/diff/comparison.h"

// For each of a side's lines, one more than the pair of the last such function that is defined in its file at or before
// it; or 0. The caller frees the result.
uint32_t *anchors_find(const Comparison *comparison, Side side, const CostLines *lines);
