// The raw blocks of a run. They overlap freely, and few are alike; blocks.h makes canonical blocks of them.
#pragma once

#include "base/map.h"
#include "profile/profile.h"
#include "raw/format.h"
#include "x86/decode.h"

// Where code is, whichever process ran it: see spaces.h.
typedef struct {
  uint64_t position;
  uint32_t space;
} Location;

typedef RawStep Step;

typedef struct {
  uint64_t position;
  const uint8_t *bytes;  // followed by its steps
  uint32_t space;
  int32_t relative;  // of its last instruction
  uint16_t size;
  uint16_t instruction_count;  // 0 if its bytes are not whole instructions
  uint8_t flow;                // of its last instruction
  bool has_inner_flow;         // an earlier one transfers control too
  bool ran;
} Piece;

// A zeroed one is empty.
typedef struct {
  VECTOR(Piece) all;
  Map numbers;  // a hash, or the next free key after it, to an index plus one
  Decoder *decoder;
  VECTOR(uint8_t) scratch;
  Arena arena;
} Pieces;

// The index of the piece with these bytes at this location, which is added if it is new. With `has_steps`, those follow
// the bytes and add up to them.
uint32_t pieces_intern(Pieces *pieces, Location location, const uint8_t *bytes, uint16_t size, bool has_steps);
// Adds one that has steps without looking for its like. Borrows the bytes, which must lie in the pieces' arena.
uint32_t pieces_add(Pieces *pieces, Location location, const uint8_t *bytes, uint16_t size);
// Makes a later pieces_intern of the same piece quicker.
void pieces_prefetch(const Pieces *pieces, Location location, const uint8_t *bytes, uint16_t size);
bool piece_is(const Piece *piece, Location location, const uint8_t *bytes, uint16_t size);
// Frees what only pieces_intern needs.
void pieces_close(Pieces *pieces);
void pieces_free(Pieces *pieces);

static inline const Step *piece_steps(const Piece *piece) { return (const Step *)(piece->bytes + piece->size); }
