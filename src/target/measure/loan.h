// Registers for a piece of inserted code: dead ones first, and then others, which are spilled.
#pragma once

#include "engine/translate/transfers.h"

// Set the first two. Afterwards, restore `spilled` and add `used_dead` to the assembler's `dirty`.
typedef struct {
  RegisterSet dead, taken;
  RegisterSet spilled, used_dead;
} Loan;

static inline Register loan_take(Emitter *e, Loan *loan, Register reg) {
  if (!(loan->dead >> reg & 1)) emit_spill(e, reg);
  *(loan->dead >> reg & 1 ? &loan->used_dead : &loan->spilled) |= 1U << reg;
  loan->taken |= 1U << reg;
  return reg;
}

// Spills the least used, so that nothing waits for them to come back.
static inline Register loan_take_any(Emitter *e, Loan *loan) {
  static const Register BY_RARITY[] = {R11, R10, R9, R8, R15, R14, R13, R12, RBP, RBX, RDI, RSI, RDX, RCX, RAX};
  Register reg = any_register(loan->dead & ~loan->taken & ~(1U << RSP));
  for (size_t i = 0; reg == NO_REGISTER; i++)
    if (!(loan->taken >> BY_RARITY[i] & 1)) reg = BY_RARITY[i];
  return loan_take(e, loan, reg);
}
