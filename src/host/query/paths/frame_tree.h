// The call tree as people read it: one node for each sequence of frames, whatever the call sites, with inlined calls.
#pragma once

#include "query/paths/frames.h"
#include "query/query.h"

typedef struct {
  uint32_t first_child, next_sibling;  // 0 for none
} FrameNode;

typedef struct {
  const Query *query;
  Trie trie;  // its labels are FrameIds; node 0 is the root, and stands for no code
  VECTOR(FrameNode) nodes;
  uint32_t *of_paths;  // by node of the profile's tree: the node that took it in, or 0 if it is not shown
} FrameTree;

// Borrows the query, whose paths must be weighed. Unless `roots` is NULL, it has a flag for each function, and the tree
// starts at their outermost frames. A frame that the selection does not show is passed over, and its cost stays in its
// caller's inclusive one. With `terse`, so is a system header's function that was inlined into another such.
FrameTree frame_tree_make(const Query *query, const bool *roots, bool terse);
void frame_tree_free(FrameTree *tree);

typedef enum {
  FRAME_OWN,        // an inlined frame has none
  FRAME_INCLUSIVE,  // an inlined frame has that of the calls that were made from inside it, and the root all
  FRAME_OUTERMOST,  // only from nodes whose function is not also further out
} FrameSum;

// Turns a figure of each node of the profile's tree into one of each frame. The caller frees the result.
uint64_t *frame_tree_sum(const FrameTree *tree, const uint64_t *by_node, FrameSum sum);
