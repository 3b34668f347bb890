// The part of a frame tree that a reader is shown, from the top down or from the bottom up.
//
// It grows from the root, costliest branch first, so a huge tree costs no more than the branches that are asked for.
#pragma once

#include "query/paths/frame_tree.h"

enum { BRANCHES_MAX = 4 << 20, MAX_FREE_BRANCHES = 30 };

// From the top down, a branch is a node of the frame tree. From the bottom up, it is a chain of callers above the
// function at depth 1, and its figures are that function's when so reached.
typedef struct {
  FrameId frame;
  uint32_t parent;  // an earlier branch
  uint32_t depth;
} Branch;

typedef struct {
  bool bottom_up;
  size_t max_depth;  // 0 for no limit
  size_t max_count;  // 0 for BRANCHES_MAX
  // A branch that only leads on to a child of nearly the same cost does not count towards max_count, within reason.
  bool chains_are_free;
} BranchLimits;

typedef struct {
  VECTOR(Branch) all;  // branch 0 is the root, and stands for no code
  bool has_more;       // than max_count allowed
} Branches;

// A figure of each node of the frame tree, and the same of each branch.
typedef struct {
  uint64_t *of_frames;
  VECTOR(uint64_t) of_branches;
} BranchFigure;

// The costliest branches are those with the greatest `weights`, by node of the frame tree. It fills in each figure's
// `of_branches`. The caller frees those, and `all`.
Branches branches_choose(const FrameTree *tree, BranchLimits limits, const uint64_t *weights, BranchFigure *figures,
                         size_t figure_count);
