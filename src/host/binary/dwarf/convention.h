// The System V calling convention, applied to DWARF types.
#pragma once

#include "binary/dwarf/types.h"

// What the arguments so far have used up.
typedef struct {
  unsigned registers;
  unsigned vectors;
  uint64_t stack_bytes;
  bool is_lost;  // a type could not be classified, so no later place is known
} Convention;

// Accounts for the hidden pointer of a result that is returned in memory.
Convention convention_start(Dwarf_Die *function);
// Where the next parameter starts. Sets only `place` and `at`.
ValueLocation convention_next(Convention *convention, Dwarf_Die *parameter);
