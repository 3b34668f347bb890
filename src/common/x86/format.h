// Disassembly as text, in Intel syntax.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  char text[160];
} InstructionText;

// Formats the instruction that starts `bytes`, as if it were at `address`, and returns its length. Bytes that are no
// instruction give "(bad)" and a length of 1. Reads at most `size` bytes.
size_t format_instruction(const uint8_t *bytes, size_t size, uint64_t address, InstructionText *result);
