// rcx is kept in another register where one is free, since a spill would delay the program's own use of it.
#include "measure/cycles/borrowing.h"

#include "engine/cpu.h"

Borrowing borrowing_open(Assembler *a, RegisterSet needed) {
  return (Borrowing){a, {assembler_scratch(a) & ~needed, .taken = needed | 1 << RSP | 1 << RCX}, NO_REGISTER};
}

Register borrow(Borrowing *borrowing) { return loan_take_any(borrowing->a->e, &borrowing->loan); }

void borrow_rcx(Borrowing *borrowing) {
  Loan *loan = &borrowing->loan;
  if (loan->dead >> RCX & 1 || !(loan->dead & ~loan->taken & ALL_REGISTERS))
    loan_take(borrowing->a->e, loan, RCX);
  else
    emit_move(borrowing->a->e, borrowing->rcx_keeper = borrow(borrowing), RCX);
}

bool borrow_flags(Borrowing *borrowing) {
  if ((borrowing->loan.dead & ALL_FLAGS) != ALL_FLAGS) return false;
  borrowing->loan.used_dead |= ALL_FLAGS;
  return true;
}

void borrowing_close(Borrowing *borrowing) {
  if (borrowing->rcx_keeper != NO_REGISTER) emit_move(borrowing->a->e, RCX, borrowing->rcx_keeper);
  emit_restore(borrowing->a->e, borrowing->loan.spilled);
  borrowing->a->dirty |= borrowing->loan.used_dead;
}

HeapReference site_keep(Site site) { return heap_reference(arena_copy(&cache.arena, &site, sizeof site)); }

void emit_stub_unless_one(Emitter *e) {
  if (cpu.has_fast_loop && cpu.has_bmi2) {  // so that a test, which can hide BMI2, runs the other way too
    emit_loop_far(e, stub_emitter()->at);
    return;
  }
  emit_lea(e, RCX, at(RCX, -1));
  CacheAddress is_one = emit_jrcxz(e);
  emit_branch(e, ALWAYS, stub_emitter()->at);
  emit_label(e, is_one);
}

void emit_stub_callout(Emitter *e, Callout *function, HeapReference argument) {
  emit_callout(stub_emitter(), function, argument);
  emit_branch(stub_emitter(), ALWAYS, e->at);
}
