// Cuts the pieces that ran into atoms: runs of instructions that no piece starts or ends inside.
//
// An instruction is its location and its bytes. It is joined to the next unless it transfers control, or the next
// starts a function or is the target of a direct branch that ran, or several instructions start or end there. None of
// that depends on how the engine cut the code, and atoms that are joined become one block if their counts agree.
#pragma once

#include "import/names/functions.h"

typedef struct {
  uint64_t address;  // in the profile
  const uint8_t *bytes;
  uint32_t draft;
  uint16_t size, instruction_count;
  bool is_conditional;
  bool is_joined;  // to the atom before it
} Atom;

typedef struct {
  uint32_t piece;
  uint32_t first, count;  // in Atoms.parts
} PieceParts;

typedef struct {
  VECTOR(Atom) all;              // those that are joined follow one another
  VECTOR(uint32_t) parts;        // indexes of atoms
  VECTOR(PieceParts) of_pieces;  // those that ran, in the order of their locations
  size_t piece_count;            // with those that did not run
} Atoms;

Atoms atoms_make(const Pieces *pieces, Functions *functions);
void atoms_free(Atoms *atoms);
