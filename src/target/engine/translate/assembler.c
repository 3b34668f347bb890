// Keeps a unit's points, and writes its branches.
#include "engine/translate/assembler.h"

enum { MAX_POINT_LENGTH = 255 };

Point assembler_place(const Assembler *a, PointKind kind, uint16_t detail) {
  int added = a->past_body ? a->block->arcs[RAW_ARC_BODY].instructions : 0;
  return (Point){.kind = kind,
                 .past_body = a->past_body,
                 .block = graph_index(a->graph, a->block),
                 .held = a->held >> R10,
                 .offset = a->offset,
                 .detail = detail,
                 .owed = (int16_t)(a->block->owed + a->index - added)};
}

static void add_point(Assembler *a, Point point, CacheAddress start, size_t length) {
  uint32_t code = (uint32_t)(cache_offset(start) - a->unit->code);
  do {
    size_t part = length < MAX_POINT_LENGTH ? length : MAX_POINT_LENGTH;
    point.code = code;
    point.length = part;
    VECTOR_PUSH(&a->points, point);
    code += part;
    length -= part;
  } while (length);
  a->run_end = NULL;
}

// Copied instructions that follow one another share a point.
static void mark(Assembler *a, CacheAddress start, size_t length, PointKind kind, uint16_t detail) {
  Point *last = start == a->run_end ? &a->points.items[a->points.count - 1] : NULL;
  if (last && a->offset == a->run_end_offset && kind == last->kind && a->past_body == last->past_body &&
      a->held >> R10 == last->held && last->length + length <= MAX_POINT_LENGTH)
    last->length += length;
  else
    add_point(a, assembler_place(a, kind, detail), start, length);
  a->run_end = kind <= POINT_DIRTY ? start + length : NULL;
  a->run_end_offset = a->offset + length;
}

void assembler_mark(Assembler *a, CacheAddress start, PointKind kind, uint16_t detail) {
  mark(a, start, (size_t)(a->e->at - start), kind, detail);
}

void assembler_mark_start(Assembler *a) {
  mark(a, a->e->at, 1, a->dirty ? POINT_DIRTY : POINT_CLEAN, 0);
  a->run_end = NULL;
}

void assembler_mark_patch(Assembler *a, CacheAddress code, PointKind kind, const Block *block, uint16_t detail) {
  add_point(a,
            (Point){.kind = kind,
                    .block = graph_index(a->graph, block),
                    .held = block->held >> R10,
                    .detail = detail,
                    .owed = block->owed},
            code, 0);
}

void assembler_branch(Assembler *a, Condition condition, Successor to) {
  Emitter *e = a->e;
  const Block *block = to.block == OUTSIDE ? NULL : &a->graph->blocks[to.block];
  if (block && !block->code) {
    VECTOR_PUSH(&a->later, (Later){LATER_JUMP, emit_branch(e, condition, NULL), block, 0});
    return;
  }
  emit_align_patch(e, branch_opcode_size(condition));
  CacheAddress displacement = emit_branch(e, condition, block ? block->code : NULL);
  if (!block)
    entry_link(entry_get(to.address), PORT_JUMP, displacement, heap_reference(a->unit));
  else
    assembler_mark_patch(a, displacement, POINT_BACK_EDGE, block, 0);
}

void assembler_go(Assembler *a, Successor to) {
  if (to.block == OUTSIDE || &a->graph->blocks[to.block] != a->following) assembler_branch(a, ALWAYS, to);
}

RegisterSet assembler_dead_at(const Assembler *a, Successor to) {
  return to.block == OUTSIDE || a->graph->span.changeable ? 0 : a->graph->blocks[to.block].dead[0];
}
