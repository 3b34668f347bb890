// Between units the target's r10 and r11 are parked in the thread, so that inserted code has two registers to itself.
// Compilers use these two least. Spilling them instead would chain every call and return to the last through memory.
//
// A block loads them when it needs them, and parks them again after its last write. In a loop that uses them, they are
// held: they stay in the registers from block to block.
#pragma once

#include "engine/translate/assembler.h"

// Sets each block's `held`, in a graph that has weights.
void parking_plan(Graph *graph);

// Loads those of the registers that are parked and not loaded.
void parking_load(Assembler *a, RegisterSet registers);
// Follows each copied instruction.
void parking_store(Assembler *a);

// On the way between places that hold different registers.
void emit_park(Emitter *e, RegisterSet registers);
void emit_unpark(Emitter *e, RegisterSet registers);

// Around a stay in the cache. `point` is where the thread left a unit, or NULL between units.
static inline void parking_enter(Thread *thread) {
  for (Register reg = R10; reg <= R11; reg++) thread->parked[reg - R10] = thread->registers.general[reg];
}

static inline void parking_leave(Thread *thread, const Point *point) {
  for (Register reg = R10; reg <= R11; reg++)
    if (!point || !(point->held >> (reg - R10) & 1)) thread->registers.general[reg] = thread->parked[reg - R10];
}
