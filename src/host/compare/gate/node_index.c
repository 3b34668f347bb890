// Chains the nodes of each edge, in preorder.
#include "compare/gate/node_index.h"

void node_index_make(NodeIndex *index, const Paths *paths) {
  if (index->firsts) return;
  index->firsts = memory_zeroed(paths->edges.count, sizeof *index->firsts);
  index->nexts = memory_zeroed(paths->nodes.count, sizeof *index->nexts);
  for (uint32_t node = (uint32_t)paths->nodes.count; node-- > 1;) {
    uint32_t *first = &index->firsts[paths->nodes.items[node].edge];
    index->nexts[node] = *first;
    *first = node;
  }
}

void node_index_free(NodeIndex *index) {
  free(index->firsts);
  free(index->nexts);
}
