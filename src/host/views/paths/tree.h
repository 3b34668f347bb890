// The call tree as a table, each row followed by its subtree.
#pragma once

#include "views/paths/branches.h"

typedef struct {
  Filter filter;
  const char *root;  // a pattern for the functions to start at, or NULL
  BranchLimits limits;
  const char *sort;  // the column that orders siblings, or NULL for their cost
  bool drawn;        // add a column that draws the tree, for people
} TreeOptions;

// The caller frees the table, before the profile. On failure, sets err and leaves nothing to free.
bool tree_make(const Profile *profile, const TreeOptions *options, Table *table, Error *err);
