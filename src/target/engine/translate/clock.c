// Spreads what is owed along the spanning tree, from the outside, where nothing is.
#include "engine/translate/clock.h"

#include <string.h>

#include "engine/calls/room.h"

enum { OUTSIDE_VERTEX = 2 * MAX_GRAPH_BLOCKS };

typedef struct {
  size_t from, to;
  int length;
} Ends;

static size_t in_vertex(uint16_t block) { return block == OUTSIDE ? OUTSIDE_VERTEX : 2 * (size_t)block; }

static Ends ends_of(const Graph *graph, size_t index, RawArc arc) {
  const Block *block = &graph->blocks[index];
  if (arc == RAW_ARC_ENTRY) return (Ends){OUTSIDE_VERTEX, 2 * index, 0};
  if (arc == RAW_ARC_BODY) return (Ends){2 * index, 2 * index + 1, block->count};
  return (Ends){2 * index + 1, in_vertex(block_flows_to(block, arc)), 0};
}

void clock_plan(Graph *graph) {
  int owed[OUTSIDE_VERTEX + 1];
  bool known[OUTSIDE_VERTEX + 1];
  memset(owed, 0, 2 * graph->block_count * sizeof *owed);
  memset(known, 0, 2 * graph->block_count * sizeof *known);
  owed[OUTSIDE_VERTEX] = 0;
  known[OUTSIDE_VERTEX] = true;
  for (bool progress = true, backwards = false; progress; backwards = !backwards) {
    progress = false;
    for (size_t step = 0, steps = graph->block_count * RAW_ARC_KINDS; step < steps; step++) {
      size_t i = backwards ? steps - 1 - step : step;
      size_t index = graph->order[i / RAW_ARC_KINDS];
      const Arc *arc = &graph->blocks[index].arcs[i % RAW_ARC_KINDS];
      if (!arc->exists || arc->counted) continue;
      Ends ends = ends_of(graph, index, i % RAW_ARC_KINDS);
      if (known[ends.from] == known[ends.to]) continue;
      if (known[ends.from])
        owed[ends.to] = owed[ends.from] + ends.length;
      else
        owed[ends.from] = owed[ends.to] - ends.length;
      progress = known[ends.from] = known[ends.to] = true;
    }
  }
  for (size_t index = 0; index < graph->block_count; index++) {
    Block *block = &graph->blocks[index];
    block->owed = (int16_t)owed[2 * index];
    for (RawArc arc = 0; arc < RAW_ARC_KINDS; arc++) {
      if (!block->arcs[arc].counted) continue;
      Ends ends = ends_of(graph, index, arc);
      block->arcs[arc].instructions = (int16_t)(owed[ends.from] + ends.length - owed[ends.to]);
    }
  }
}

void clock_add(Thread *thread, int64_t instructions) {
  thread->clock += (uint64_t)instructions;
  if (!run.follows_calls) return;
  RawCell *cells = room_cells(thread);
  cells[cells->root.running / sizeof *cells].node.instructions += (uint64_t)instructions;
}

void clock_settle(Thread *thread, const Unit *unit, const Point *point, size_t distance) {
  int64_t owed = point->owed;
  const uint8_t *code = cache_address(unit->code) + point->code;
  Instruction instruction;
  for (size_t at = 0; point->kind <= POINT_DIRTY && at < distance; at += instruction.length) {
    decode(graph_decoder(), code + at, MAX_INSTRUCTION_BYTES, &instruction);
    owed++;
  }
  clock_add(thread, owed);
}
