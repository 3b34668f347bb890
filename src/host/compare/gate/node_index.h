// The nodes of a call tree by their edges, so that a search for a few calls need not walk all of it.
#pragma once

#include "profile/paths.h"

// A zeroed one is empty. Each chain ends at 0, the root.
typedef struct {
  uint32_t *firsts;  // for each edge: its first node
  uint32_t *nexts;   // for each node: the next one with its edge
} NodeIndex;

// Does nothing to an index that is made already.
void node_index_make(NodeIndex *index, const Paths *paths);
void node_index_free(NodeIndex *index);

#define NODES_OF_EDGE(node, index, edge) \
  for (uint32_t node = (index)->firsts[edge]; node; (node) = (index)->nexts[node])
