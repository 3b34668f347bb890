// Registers for the model's inserted code, and the ways off its straight path. None of this changes a live flag.
#pragma once

#include "engine/callout.h"
#include "engine/translate/assembler.h"
#include "measure/cycles/core.h"
#include "measure/loan.h"

typedef struct {
  Assembler *a;
  Loan loan;
  Register rcx_keeper;  // or NO_REGISTER
} Borrowing;

// `needed` must keep their values until the code has read them.
Borrowing borrowing_open(Assembler *a, RegisterSet needed);
// Any register but rcx.
Register borrow(Borrowing *borrowing);
// Call it last.
void borrow_rcx(Borrowing *borrowing);
// Returns whether the flags are free.
bool borrow_flags(Borrowing *borrowing);
void borrowing_close(Borrowing *borrowing);

// A copy that lasts as long as the code.
HeapReference site_keep(Site site);
static inline Site site_at(const Assembler *a) {
  return (Site){a->block->address + a->offset, .mapping = a->graph->span.id};
}

// Goes to the next stub unless rcx is 1. Changes rcx.
void emit_stub_unless_one(Emitter *e);
// Ends a stub: it calls out, and goes on with the code that is written next.
void emit_stub_callout(Emitter *e, Callout *function, HeapReference argument);

static inline Emitter *stub_emitter(void) { return &cache.areas[AREA_STUBS]; }
static inline Memory in_table(size_t offset, Register index, int scale_log2) {
  return in_gs(at_indexed(NO_REGISTER, index, scale_log2, (int32_t)offset));
}
