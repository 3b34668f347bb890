// Each run divides its code by what it did, so the result's blocks are cut wherever any part's were.
#pragma once

#include "compare/merge/merger.h"

// Numbers the part's blocks as drafts. Its functions must be drafts still.
void merge_blocks_learn(Merger *merger, Part *part);
// Makes the result's blocks, once its functions are in order.
void merge_blocks_settle(Merger *merger);

// The result's blocks that one of the part's became, in the order of their addresses.
const uint32_t *merge_blocks_pieces(const Merger *merger, const Part *part, uint32_t block, size_t *count);
// A scope's counts of blocks, in the part's arena.
Packed merge_blocks_restate(Merger *merger, Part *part, Packed counts);

void merge_blocks_free(BlockDrafts *drafts);
