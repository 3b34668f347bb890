// Triggers at a count of a thread's instructions. All of this needs the engine lock.
//
// Each block takes its length from the thread's budget, and leaves the cache if that is too little. The block is then
// split where the budget ends, so that a block starts exactly there.
#pragma once

#include "measure/regions/places.h"

bool icount_is_used(void);
void icount_begin_thread(Thread *thread);
// Sets the budget, after any event.
void icount_schedule(Thread *thread);

void icount_emit_test(Assembler *a);
// Gives back the part of a block that did not run.
void icount_refund(Thread *thread, const Unit *unit, const Point *point, uint16_t offset);
// The test at the start of this block has left the cache.
void icount_run_out(Thread *thread, const Unit *unit, const Point *point);
// Raises the events that are due before the instruction at rip.
void icount_poll(Thread *thread);
void icount_forget_blocks(void);
