// Reads a function's arguments as its first instruction is about to run.
#pragma once

#include "raw/mailbox.h"

typedef struct {
  const uint64_t *general;  // all 16 registers, in the order of their encodings
  uint64_t xmm[16];         // their low halves
} ArgumentRegisters;

// Copies the vector registers as they are now.
void arguments_read_xmm(ArgumentRegisters *registers);

// False if the value is not known, or its memory cannot be read. A string's value is its length.
bool argument_read(const RawArgument *argument, const ArgumentRegisters *registers, uint64_t *value);
