// Finds the user's line that is behind the cost of a library's function.
#pragma once

#include "compare/diff/comparison.h"
#include "compare/gate/node_index.h"

// As in "parse (parser.c:12)": of the user's functions that led to this one, that on whose behalf its instructions grew
// most. NULL if it is the user's own, or the new run has no call paths. Kept in the arena. Makes the indexes
// of the two sides, if it needs them.
const char *own_caller_find(const Comparison *comparison, const CostPair *function, NodeIndex *indexes, Arena *arena);
