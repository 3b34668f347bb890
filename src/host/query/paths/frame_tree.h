// The call tree as people read it: one node for each sequence of frames, whatever the call sites, with inlined calls.
#pragma once

#include "base/trie.h"
#include "query/filter.h"
#include "query/paths/frames.h"

// An inlined frame has only `cost.inclusive`: that of the calls that were made from inside it.
typedef struct {
  PathCost cost;                       // its calls include those that it made to itself
  uint64_t outermost;                  // the part of cost.inclusive in which its function was not also further out
  uint32_t first_child, next_sibling;  // 0 for none
} FrameNode;

typedef struct {
  uint64_t time_ns, self_time_ns;
  uint64_t outermost_ns;  // as FrameNode.outermost
  bool is_timed;
} FrameTime;

typedef struct {
  Trie trie;  // its labels are FrameIds; node 0 is the root, and stands for no code
  VECTOR(FrameNode) nodes;
  VECTOR(FrameTime) times;  // by node, up to the last that was timed
  uint32_t *of_paths;       // by node of the profile's tree: the node that took it in, or 0 if it is not shown
} FrameTree;

// The selection's paths must be open and filtered. Unless `roots` is NULL, it has a flag for each function, and the
// tree starts at their outermost frames. A frame that the selection does not show is passed over, and its cost stays in
// its caller's inclusive one. With `terse`, so is a system header's function that was inlined into another such.
FrameTree frame_tree_make(const Profile *profile, const Selection *selection, const bool *roots, bool terse);
// Zeroed if the node was not timed.
FrameTime frame_tree_time(const FrameTree *tree, uint32_t node);
void frame_tree_free(FrameTree *tree);
