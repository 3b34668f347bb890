// The ways into a function's middle from the rest of its binary: other functions' branches, and pointers in data.
//
// Decoding a whole binary takes too long for a few probes. So its bytes are searched for anything that looks like a
// branch, and only the functions that seem to lead into a wanted one are decoded.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "binary/binary.h"
#include "x86/decode.h"

typedef struct {
  ElfAddress source, target;
  uint32_t previous;  // one more than the index of the one before it into the same function, or 0
} Crossing;

// Crossings, in a list for each function that they lead into.
typedef struct {
  VECTOR(Crossing) all;
  Map last;  // by the function's address: an index plus one
} CrossingLists;

// Start with a zeroed one, and set the binary and the decoder.
typedef struct {
  Binary *binary;
  Decoder *decoder;
  CrossingLists apparent, real;
  Map decoded;        // the addresses of functions
  Map pointers;       // the addresses in code that data holds
  bool skips_search;  // only neighbours are looked at
  bool has_apparent, has_pointers;
} Crossings;

// The last branch or call from another function to an address past this one's first byte, or NULL. The result is
// borrowed until the next call.
const Crossing *crossings_into(Crossings *crossings, const Function *function);
const Crossing *crossings_previous(const Crossings *crossings, const Crossing *crossing);
// Whether an aligned word of the binary's data, or a relocation, has this value.
bool crossings_is_pointed_to(Crossings *crossings, ElfAddress address);
void crossings_free(Crossings *crossings);

typedef void BranchVisitor(void *context, const Function *function, ElfAddress source, ElfAddress target, bool is_call);

// Visits all that could be a branch or call with a 32-bit displacement that leaves its function.
void crossings_scan(Binary *binary, BranchVisitor *visit, void *context);
