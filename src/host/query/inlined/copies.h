// Where the inlined functions' code is.
#pragma once

#include "profile/profile.h"
#include "x86/decode.h"

// The code of one inlined call in one function, without that of the calls that were inlined into it.
typedef struct {
  uint32_t function;
  uint32_t call;     // a ProfileInline
  uint64_t address;  // of its first instruction
} Copy;

// Instructions that follow one another in a block, and belong to one copy.
typedef struct {
  uint32_t copy;
  uint32_t first, count;
} Stretch;

typedef struct {
  const Stretch *items;
  size_t count;
} Stretches;

// A zeroed one is empty.
typedef struct {
  const Profile *profile;
  VECTOR(Copy) all;    // by function
  uint32_t *firsts;    // for each function, and one more: an index in `all`
  uint32_t *of_lines;  // private, as is the rest
  struct BlockStretches {
    uint32_t end, count;  // `end` is one more than an index, or 0 until the block is read
  } * blocks;
  VECTOR(Stretch) stretches;
  Decoder *decoder;
} Copies;

// Borrows the profile.
Copies copies_find(const Profile *profile);
void copies_free(Copies *copies);

static inline bool copies_are_in(const Copies *copies, uint32_t function) {
  return copies->firsts[function] != copies->firsts[function + 1];
}
// PROFILE_NONE for a function's own code. `function` may be PROFILE_NONE too.
uint32_t copies_at(const Copies *copies, uint32_t function, uint64_t address);
// Only those that were inlined. The result lasts until the next call.
Stretches copies_in_block(Copies *copies, uint32_t block);

// The innermost inlined call that holds a function's code at an address, or PROFILE_NONE. So may `function` be.
uint32_t inlined_call_at(const Profile *profile, uint32_t function, uint64_t address);

#define INLINED_CALLS_OUTWARDS(call, profile, innermost) \
  for (uint32_t call = (innermost); (call) != PROFILE_NONE; (call) = (profile)->inlines.items[call].caller)

// The source file of each inlined call's function, or PROFILE_NONE. The caller frees the result.
uint32_t *inlined_call_files(const Profile *profile);
