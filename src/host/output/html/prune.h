// Cuts a tree down to its heaviest nodes. Each of those gets one more child, "other", for the children that it lost, so
// every total stays what it was.
#pragma once

#include "base/trie.h"
#include "html/values.h"

enum { PRUNE_MAX_NODES = 60000, PRUNE_MAX_FIGURES = 5 };

// Gives a label's index among the frames that the tree is drawn with.
typedef uint32_t FrameNumberer(void *context, uint32_t label);

typedef struct {
  const Trie *trie;
  size_t figure_count;
  // Each has a value for every node. The first is the weight: no node may weigh more than its parent.
  uint64_t *figures[PRUNE_MAX_FIGURES];
  FrameNumberer *frame_of;
  void *context;
  uint32_t *numbers;  // by node: its number in the result; 0 for the root, and for those left out
} Pruning;

// Makes the figures, zeroed.
Pruning pruning_new(const Trie *trie, size_t figure_count, FrameNumberer *frame_of, void *context);
void pruning_free(Pruning *pruning);

// As web/types.d.ts describes PackedTree. It fills in `numbers`.
json_t *pruning_value(Pruning *pruning, size_t allowed);
