// The exported tree as a list of stacks: one for each sequence of frames that has a cost of its own.
#pragma once

#include "export/formats.h"
#include "query/paths/frame_tree.h"

typedef struct {
  FrameTree tree;
  uint64_t *costs;         // by node of the tree
  uint32_t node;           // of the tree; 0 before the first stack
  VECTOR(FrameId) frames;  // outermost first, with inlined calls
  size_t unchanged;        // how many frames the previous stack also started with
  uint64_t cost;
} Stacks;

// After export_open_stacks: Stacks stacks = stacks_read(export, 0); while (stacks_next(&stacks)) use(&stacks);
Stacks stacks_read(Export *export, size_t metric);
// After it has returned false, it starts again.
bool stacks_next(Stacks *stacks);
void stacks_free(Stacks *stacks);
