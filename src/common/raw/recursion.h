// The rule by which the engine and the agent fold recursion, so that a tree grows with the program and not with the
// run.
//
// A step that is already on the path leads back to its node there, if that leaves the same functions on the path. So a
// function's inclusive cost is that of its outermost nodes, and a node's calls are all made at its site, though not all
// from its parent. Direct recursion still has a node for each recursive site.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A node, or a step that may need one. Each tree has its own way to name nodes, spots and functions.
typedef struct {
  uintptr_t parent;
  uintptr_t site, callee;
  uintptr_t function;  // 0 for the root
  bool is_nested;      // the function is also further out on the path
} RecursionStep;

typedef RecursionStep RecursionReader(const void *tree, uintptr_t node);

// The node that a step is taken from. All of a function's calls to itself hang from its outermost node, however they
// nest.
static inline uintptr_t recursion_parent(const void *tree, RecursionReader *read, RecursionStep step) {
  RecursionStep from = read(tree, step.parent);
  return from.function == step.function && read(tree, from.parent).function == step.function ? from.parent
                                                                                             : step.parent;
}

// The node that a step leads back to, or 0 if it needs one of its own.
static inline uintptr_t recursion_fold(const void *tree, RecursionReader *read, RecursionStep step) {
  for (RecursionStep below = step, above; below.is_nested; below = above) {
    above = read(tree, below.parent);
    if (above.site == step.site && above.callee == step.callee) return below.parent;
  }
  return 0;
}
