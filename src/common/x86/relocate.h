// Rewrites instructions so that they work at another address.
#pragma once

#include "x86/emit.h"

// The address that a RIP-relative operand names.
uint64_t relocate_operand_address(Located source);

// Copies an instruction that has a RIP-relative operand. Emits nothing and returns false if the operand is out of
// reach.
bool relocate_near(Emitter *e, Located source);

// A register that the instruction does not use and that relocate_through can name, outside `avoid`.
Register relocate_spare_register(Located source, RegisterSet avoid);

// Copies an instruction, with `base` in place of its RIP-relative operand's address.
void relocate_through(Emitter *e, Located source, Register base);

// Storage for an instruction made from another.
typedef struct {
  Instruction instruction;
  uint8_t bytes[MAX_INSTRUCTION_BYTES + 1];
} Rewritten;

// Makes `mov to, OPERAND` from an indirect jump or call. The result points into `storage`.
Located relocate_branch_operand(Located branch, Register to, Rewritten *storage);
// The same for `push OPERAND`.
Located relocate_branch_as_push(Located branch, Rewritten *storage);
