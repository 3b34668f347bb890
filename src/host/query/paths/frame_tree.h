// The call tree as people read it: one node for each sequence of frames, whatever the call sites, with inlined calls.
#pragma once

#include "query/inlined/parts.h"
#include "query/paths/frames.h"

typedef struct {
  uint32_t first_child, next_sibling;  // 0 for none
} FrameNode;

typedef struct {
  Query *query;
  Trie trie;  // its labels are FrameIds; node 0 is the root, and stands for no code
  VECTOR(FrameNode) nodes;
  uint32_t *of_paths;  // by node of the profile's tree: the node that took it in, or 0 if it is not shown
  struct FrameChain *sites, *copies;  // private, as is the rest
  VECTOR(FrameId) inlined;
  bool *system_files;  // NULL if no frames are passed over
} FrameTree;

// Borrows the query, whose paths must be weighed. If the selection has roots, the tree starts at their outermost
// frames. A frame that the selection does not show is passed over, and its cost stays in its caller's inclusive one.
// With `terse`, so is a system header's function that was inlined into another such, unless a pattern chose it.
FrameTree frame_tree_make(Query *query, bool terse);
void frame_tree_free(FrameTree *tree);

typedef enum {
  FRAME_OWN,        // an inlined frame has none
  FRAME_INCLUSIVE,  // an inlined frame has that of the calls that were made from inside it, and the root all
  FRAME_OUTERMOST,  // only from nodes whose function is not also further out
} FrameSum;

// Turns a figure of each node of the profile's tree into one of each frame. The caller frees the result.
uint64_t *frame_tree_sum(const FrameTree *tree, const uint64_t *by_node, FrameSum sum);

// `of_paths`, but 0 for a node whose frame is not among the `most` costliest of the first `max_depth` levels. Either
// may be 0 for no limit. These are the groups whose inlined parts a view needs. The caller frees the result.
uint32_t *frame_tree_costliest(const FrameTree *tree, const uint64_t *inclusive, size_t most, size_t max_depth);
// The frame of a copy's code at a node of the profile's tree, which is added if it is new. 0 if it is not shown.
uint32_t frame_tree_place(FrameTree *tree, uint32_t node, uint32_t copy);
// Places them all.
void frame_tree_grow(FrameTree *tree, const InlinedParts *parts);
// Sets `marks` to 1 for each frame with a figure that one of the parts makes an estimate. Returns whether there is any.
// `marks` may be NULL.
bool frame_tree_mark_estimates(FrameTree *tree, const InlinedParts *parts, uint64_t *marks);
// The own and inclusive costs of each frame, with those of the parts in the inlined frames. The tree must have grown
// by the parts.
Costs frame_tree_costs(FrameTree *tree, Costs on_paths, const InlinedParts *parts, FrameSum of_inclusive);
