// Lays the parts' trees of call paths over one another.
#pragma once

#include "compare/merge/merger.h"

PathDrafts merge_paths_new(void);
void merge_paths_free(PathDrafts *drafts);

// Opens the part's paths, if it has any, and numbers its nodes as drafts. Its functions must be drafts still.
bool merge_paths_learn(PathDrafts *drafts, Part *part, Error *err);
void merge_paths_settle(Merger *merger);

// The result's node for one that the part names, which need not exist.
uint32_t merge_paths_node(const Merger *merger, Part *part, uint64_t node);
// A scope's counts of nodes, in the part's arena.
Packed merge_paths_restate(Merger *merger, Part *part, Packed counts);
