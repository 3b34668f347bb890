// Finds and adds the paths of a thread's tree. It folds recursion as raw/recursion.h says.
#pragma once

#include "agent/tree.h"

// Returns the root.
Path *paths_start(Thread *thread);
Way *paths_add_way(Thread *thread, Path *parent, Edge edge, Way **link);

static inline Way *paths_way(Thread *thread, Path *parent, Edge edge) {
  Way **link = &parent->ways;
  for (uint64_t hash = edge_hash(edge); *link; hash <<= PATH_BRANCH_BITS) {
    if ((*link)->callee == edge.callee && (*link)->site == edge.site) return *link;
    link = &(*link)->branches[hash >> (64 - PATH_BRANCH_BITS)];
  }
  return paths_add_way(thread, parent, edge, link);
}

// The same path if the tree can grow no more.
static inline Path *paths_find(Thread *thread, Path *parent, Edge edge) { return paths_way(thread, parent, edge)->to; }
