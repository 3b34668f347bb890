// An instruction whose accesses are worked out by the callouts of reach.h.
#pragma once

#include "measure/access/records.h"
#include "x86/accesses.h"

// An instruction, and what is wanted of it.
typedef struct {
  Accesses accesses;
  Interest interest;
  InstructionNumber place;
  TargetAddress address;
  uint8_t length;
} Step;

enum { MAX_PIECES = 32 };

typedef struct {
  TargetAddress address;
  uint64_t size;
  uint8_t kinds;
} Piece;

typedef struct {
  Piece all[MAX_PIECES];
  size_t count;
} Pieces;

// What the first callout leaves for the second.
typedef struct {
  const Step *step;  // NULL outside the instruction
  Pieces pieces;
  uint64_t repetitions;  // the most that a REP instruction may make; its pieces are then its first elements
  bool goes_down;
  uint8_t *old_values;  // of the pieces that are written, one after another
  size_t old_capacity;
  uint64_t kept_bytes;  // of a REP instruction
} PendingAccess;
