// Reading and writing the packed counts of a ProfilePathBlocks.
#pragma once

#include "base/packed.h"
#include "profile/profile.h"

// A reader must check both indexes.
typedef struct {
  uint64_t node;  // of the call paths
  uint64_t block;
  uint64_t executions;
} PathBlock;

static inline void path_block_pack(Packer *packer, PathBlock count) {
  pack_number(packer, count.node);
  pack_number(packer, count.block);
  pack_number(packer, count.executions);
}

// False at the end.
static inline bool path_block_unpack(Unpacker *unpacker, PathBlock *count) {
  if (unpack_done(unpacker)) return false;
  count->node = unpack_number(unpacker);
  count->block = unpack_number(unpacker);
  count->executions = unpack_number(unpacker);
  return !unpacker->failed;
}
