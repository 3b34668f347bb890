// A unit is one translation: a trace, a hot graph, or a single instruction that the engine emulates. Its points map
// cache addresses back to the target's state. All but unit_at and unit_point_at need the engine lock.
#pragma once

#include "engine/cache/cache.h"

typedef enum { UNIT_TRACE, UNIT_HOT, UNIT_EMULATED } UnitKind;

typedef enum {
  // Copied instructions. Each byte stands for the target's byte at the same distance.
  POINT_CLEAN,  // the state is the target's own
  POINT_DIRTY,  // but for dead flags and registers
  // Inserted code that stands for one instruction, and may fault in its stead.
  POINT_PROXY,  // `detail` is the RegisterSet to take back from the spill slots
  POINT_REP,    // a clean REP instruction; `detail` is its counter, from the unit's first
  POINT_AFTER,  // clean, and just after an instruction that may trap
  // What must be patched when the unit is dropped.
  POINT_BACK_EDGE,  // the displacement of a jump to the start of `block`
  POINT_LANDING,    // a byte to be replaced by `detail`, so that no return lands here
  // No code. The unit counts its `detail`th frameless callee apart, and its caller as if it had gone on to `block`.
  POINT_CALLER,
} PointKind;

typedef struct Point {
  uint32_t code : 20;  // from the unit's start
  uint32_t length : 8;
  uint32_t kind : 3;
  uint32_t past_body : 1;  // as in RawCut
  uint16_t block : 14;
  uint16_t held : 2;  // r10 and r11, if they are in their registers and not parked
  uint16_t offset;    // in the block
  uint16_t detail;
  int16_t owed;  // instructions that have run and are not on the thread's clock yet
} Point;

typedef struct {
  uint32_t offset;  // from the unit's base
  uint16_t size;
  uint8_t flow;      // of its last instruction
  uint8_t callee;    // as in Block
  int32_t relative;  // of its last instruction too
} UnitBlock;

typedef struct Unit {
  uint8_t reason;  // EXIT_HOT
  uint8_t kind;    // UnitKind
  bool dropped;
  bool changeable : 1;
  bool lasts : 1;  // its mapping does
  HeapReference entry;
  TargetAddress base;
  CacheOffset code;
  uint32_t first_counter;
  uint16_t block_count;
  uint32_t point_count;
  union {
    Point *points;  // by rising `code`
    struct Emulated {
      Instruction instruction;
      uint8_t bytes[MAX_INSTRUCTION_BYTES];
      uint32_t note;     // from Measure.note
      uint32_t mapping;  // the id of its RawMapping
    } * emulated;
  };
  UnitBlock blocks[];
} Unit;

// A place from which a thread leaves a unit by no arc.
typedef struct CutExit {
  uint8_t reason;  // EXIT_CUT, EXIT_STALE, EXIT_MEASURE or EXIT_BUDGET
  Unit *unit;
  Point point;
} CutExit;

static inline TargetAddress unit_block_address(const Unit *unit, size_t block) {
  return unit->base + unit->blocks[block].offset;
}

// Lists a finished unit.
void unit_register(Unit *unit);
size_t units_count(Area area);
Unit *units_get(Area area, size_t index);
void units_forget(void);

// For a thread that is in the cache, also in a signal handler. Return NULL if the address has no meaning to the target.
Unit *unit_at(CacheAddress address);
const Point *unit_point_at(const Unit *unit, CacheAddress address);

// Emits a stub that leaves the cache from the point.
void unit_emit_cut_exit(Emitter *e, Unit *unit, Point point, ExitReason reason);
