// All the instructions and blocks of one function, whether they ran or not, with their counts.
#pragma once

#include "query/filter.h"
#include "x86/decode.h"

typedef struct {
  uint64_t address;
  uint64_t target;  // of a direct branch or call
  uint64_t executions;
  uint64_t taken;
  const uint8_t *bytes;
  const ProfileLine *line;  // NULL without a file and a line
  uint32_t function;        // the function itself, or one of its cold parts
  uint32_t block;
  uint8_t length;
  uint8_t flow;  // Flow
  bool is_filler;
  bool starts_block;
} ListedInstruction;

// Unlike a profile's block, it also ends before the target of a branch that never ran.
typedef struct {
  uint32_t first, count;  // instructions
  bool is_padding;        // nothing but alignment
} ListedBlock;

typedef struct {
  const Profile *profile;
  BlockCount *counts;
  uint32_t *next_part;  // for each function: the next cold part of the same function, or PROFILE_NONE
  Decoder *decoder;
  uint32_t function;
  VECTOR(ListedInstruction) instructions;  // by address
  VECTOR(ListedBlock) blocks;
} Listing;

// Counts what the selection chooses, after it has made each cold part's choice that of its function.
Listing listing_new(const Profile *profile, Selection *selection);
void listing_free(Listing *listing);

// Whether it is listed as part of another function.
bool listing_is_part(const Profile *profile, uint32_t function);
// Replaces the contents by a function and its cold parts. Without the function's `code`, only what ran is listed. A
// twin has its own lines, and the counts of the code that it shares.
void listing_load(Listing *listing, uint32_t function);

// The block that starts at the address, or PROFILE_NONE.
uint32_t listing_block_at(const Listing *listing, uint64_t address);
// The function that a direct call leads to, or that a direct jump leaves its own for. Else NULL.
const ProfileFunction *listing_target(const Profile *profile, const ListedInstruction *instruction);

static inline const ListedInstruction *listing_first(const Listing *listing, uint32_t block) {
  return &listing->instructions.items[listing->blocks.items[block].first];
}

static inline const ListedInstruction *listing_last(const Listing *listing, uint32_t block) {
  return listing_first(listing, block) + listing->blocks.items[block].count - 1;
}
