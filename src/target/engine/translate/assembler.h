// The state of writing one unit's code, shared by the files that write its parts.
#pragma once

#include "base/vector.h"
#include "engine/translate/graph.h"

// Code that is written after the unit's blocks, off the straight path.
typedef struct {
  enum { LATER_JUMP, LATER_EDGE } kind;
  CacheAddress displacement;  // that leads to it
  const Block *block;         // the jump's destination, or the block that the edge leaves
  RawArc arc;
} Later;

typedef struct Assembler {
  Emitter *e;
  Graph *graph;
  Unit *unit;
  VECTOR(Point) points;
  VECTOR(Later) later;
  CacheAddress run_end;  // of the last point, if the block's next instruction could join it
  size_t run_end_offset;

  // The place in the target's code that is being translated.
  const Block *block;
  uint16_t index;   // of the instruction in the block
  uint16_t offset;  // the same, in bytes
  bool past_body;
  RegisterSet dirty;       // dead registers and flags that inserted code has used
  RegisterSet loaded;      // parked registers that have the target's values
  RegisterSet held;        // those of them whose parked values may be old
  RegisterSet spilled;     // registers whose spill slots have the target's values, since a check of the code
  const Block *following;  // the block whose code comes next, or NULL
} Assembler;

// The point for the current place, were it here.
Point assembler_place(const Assembler *a, PointKind kind, uint16_t detail);

// Says that the code from `start` up to here stands for the current place.
void assembler_mark(Assembler *a, CacheAddress start, PointKind kind, uint16_t detail);
// Says that the code written next starts with the target's state at the current place.
void assembler_mark_start(Assembler *a);
// Notes something at `code` that must be patched when the unit is dropped.
void assembler_mark_patch(Assembler *a, CacheAddress code, PointKind kind, const Block *block, uint16_t detail);

// Writes a branch to a successor, in the unit or outside it.
void assembler_branch(Assembler *a, Condition condition, Successor to);
// The same, unless the successor's code comes next.
void assembler_go(Assembler *a, Successor to);

// The parked registers that have no value of the target's anywhere in the block.
static inline RegisterSet assembler_unused(const Assembler *a) { return PARKED & ~a->block->uses & ~a->block->held; }
// What code before the current instruction may overwrite, if it adds that to `dirty`.
static inline RegisterSet assembler_scratch(const Assembler *a) {
  return a->block->dead[a->index] | assembler_unused(a);
}
// The parked registers that a successor expects to find loaded.
static inline RegisterSet assembler_held_at(const Assembler *a, Successor to) {
  return to.block == OUTSIDE ? 0 : a->graph->blocks[to.block].held;
}
// What is dead at a successor.
RegisterSet assembler_dead_at(const Assembler *a, Successor to);
