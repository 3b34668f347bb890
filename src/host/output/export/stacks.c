// Walks a frame tree depth first.
#include "export/stacks.h"

#include <sys/param.h>

Stacks stacks_read(Export *export, size_t metric) {
  Stacks stacks = {.tree = frame_tree_make(&export->query, false)};
  frame_tree_grow(&stacks.tree, &export->parts[metric]);
  stacks.costs = frame_tree_costs(&stacks.tree, export->query.on_paths[metric], &export->parts[metric], FRAME_OWN).own;
  return stacks;
}

static bool step(Stacks *stacks) {
  const FrameNode *nodes = stacks->tree.nodes.items;
  const TrieNode *places = stacks->tree.trie.nodes.items;
  uint32_t next = nodes[stacks->node].first_child;
  for (uint32_t node = stacks->node; !next && node; node = places[node].parent) {
    next = nodes[node].next_sibling;
    stacks->frames.count--;
  }
  stacks->unchanged = MIN(stacks->unchanged, stacks->frames.count);
  if (next) VECTOR_PUSH(&stacks->frames, places[next].label);
  stacks->node = next;
  return next;
}

bool stacks_next(Stacks *stacks) {
  stacks->unchanged = stacks->frames.count;
  while (step(stacks)) {
    stacks->cost = stacks->costs[stacks->node];
    if (stacks->cost) return true;
  }
  return false;
}

void stacks_free(Stacks *stacks) {
  free(stacks->costs);
  frame_tree_free(&stacks->tree);
  VECTOR_FREE(&stacks->frames);
}
