// The code cache's memory. One cache serves all threads. All but cache_generation need the engine lock.
#pragma once

#include "base/arena.h"
#include "engine/port.h"
#include "engine/thread.h"
#include "x86/emit.h"

typedef enum {
  AREA_TRACES,
  AREA_HOT,
  AREA_STUBS,  // what rarely runs, and never faults
  AREA_COUNT,
} Area;

// A cache address in 32 bits; 0 stands for none.
typedef uint32_t CacheOffset;

// How much of the target's dead state must still be right. It only ever rises.
typedef enum {
  PRECISION_RESULTS,  // dead flags and registers are free to use
  PRECISION_FAULTS,   // a handler could see them at any instruction that may fault
  PRECISION_STEPS,    // the trap flag shows them at every instruction
} Precision;

// What Thread.exit holds, unless it refers to an Entry, a Unit or a CutExit. Each of those starts with its ExitReason.
typedef enum {
  EXIT_LOOKUP = 1,   // registers.rip has the target of an indirect branch
  EXIT_INTERRUPTED,  // at interrupted_at
  EXIT_ENTRY,        // on the way to code that is not linked
  EXIT_HOT,          // at the start of a trace that has run often
  EXIT_CUT,          // from inside a unit that was dropped
  EXIT_STALE,        // from inside a unit whose assumptions no longer hold
  EXIT_MEASURE,      // from inside a unit, by code that a measure inserted
  EXIT_BUDGET,       // from inside a unit, by a test of the budget
} ExitReason;

typedef struct {
  uint8_t *base;
  Emitter areas[AREA_COUNT];
  Arena arena;  // for all that describes the cache; freed by a flush
  Precision precision;

  // Shared routines.
  CacheAddress leave;
  CacheAddress leave_for[PORT_LOOKUP];
  CacheAddress callout;
  CacheAddress lookup_miss, call_lookup_miss;
  CacheAddress return_miss;
  CacheAddress return_unpaired;
  CacheAddress return_inlined;   // the same, for the frame of a known call that has no landing
  CacheAddress measured_return;  // one copy, since it is long and the processor predicts a return wherever it lies
} Cache;

extern Cache cache;

static inline CacheOffset cache_offset(CacheAddress address) {
  return address ? (CacheOffset)(address - cache.base) : 0;
}
static inline CacheAddress cache_address(CacheOffset offset) { return offset ? cache.base + offset : NULL; }

// Finds the areas, with whatever code they hold already.
void cache_place_areas(void);
// Returns false if the kernel refuses the memory.
bool cache_empty_areas(void);
bool cache_contains(uint64_t address);
// The pages that hold an area's code.
MemoryRange cache_pages(Area area);

// Makes room in every area for one more unit. Returns false if one is full.
bool cache_reserve(void);
// Makes room for the stubs that dropping one unit takes.
void cache_reserve_stubs(void);

// Changes whenever a thread must call cache_catch_up before it next enters the cache.
uint32_t cache_generation(void);
void cache_new_generation(void);

// Leaves the cache through a shared routine.
void emit_exit(Emitter *e, HeapReference reason, CacheAddress routine);

static inline Memory spill_slot(Register reg) { return at_gs(offsetof(Thread, spills) + reg * sizeof(uint64_t)); }
static inline void emit_spill(Emitter *e, Register reg) { emit_store(e, spill_slot(reg), reg); }
static inline void emit_unspill(Emitter *e, Register reg) { emit_load(e, reg, spill_slot(reg)); }

// The lowest register of a set, or NO_REGISTER.
static inline Register any_register(RegisterSet set) {
  return set & ALL_REGISTERS ? (Register)__builtin_ctz(set) : NO_REGISTER;
}

// Takes the registers of a set back from their spill slots.
static inline void emit_restore(Emitter *e, RegisterSet registers) {
  for (registers &= ALL_REGISTERS; registers; registers &= registers - 1) emit_unspill(e, any_register(registers));
}
