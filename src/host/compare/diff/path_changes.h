// The call trees of two runs laid over each other. A node is a sequence of functions, whatever the call sites.
#pragma once

#include "base/trie.h"
#include "compare/diff/comparison.h"

// A label is an index in the comparison's pairs of functions; from their count on, it is a marker such as [signal].
typedef struct {
  Trie trie;  // node 0 is the root, and parents come first
  // For each cost, by node. Only paths that the filters choose have a cost of their own.
  VECTOR(struct { uint64_t *of[SIDE_COUNT]; }) values;
  VECTOR(uint8_t) sides;  // by node: bit N if something ran there or below in Side N
} PathChanges;

// Fails unless both runs are profiles with call paths. Both must have the costs. Free the result either way.
bool path_changes_find(const Comparison *comparison, const Cost *costs, size_t count, PathChanges *changes, Error *err);
void path_changes_free(PathChanges *changes);

const char *path_change_name(const Comparison *comparison, uint32_t label);
