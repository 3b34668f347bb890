// Adds up how often each block ran on each path. Its memory goes by the different pairs, however often they are given.
#pragma once

#include "base/packed.h"
#include "profile/profile.h"

// Set `block_count`, and zero the rest.
typedef struct {
  size_t block_count;
  Packer sums;                    // by scope and node
  Packer news;                    // in the order in which they came
  VECTOR(struct NewsPart) parts;  // of that
} BlockSums;

// Adds to some blocks that follow one another. `runs` is modulo 2^64, so it may take some back.
void block_sums_add(BlockSums *sums, uint32_t scope, uint32_t node, uint32_t first_block, uint32_t count,
                    uint64_t runs);
// Fills the profile's path_blocks, and frees the sums. False if some were too many to store.
bool block_sums_export(BlockSums *sums, Profile *profile);
