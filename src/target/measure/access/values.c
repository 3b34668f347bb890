// Values are copied through a general register, with loads of their own. One that faults stands for the instruction.
#include "measure/access/values.h"

#include "engine/translate/checks.h"

// This follows each load of a written value, and marks it: nop [rax + rax * 2 + 0x5a].
static const uint8_t LOAD_MARK[] = {0x0f, 0x1f, 0x44, 0x40, 0x5a};
enum { SHORTEST_LOAD = 2, LONGEST_LOAD = 6 };

uint64_t values_skip_load(uint64_t rip) {
  for (size_t length = SHORTEST_LOAD; length <= LONGEST_LOAD; length++) {
    size_t same = 0;
    while (same < sizeof LOAD_MARK && ((const uint8_t *)rip)[length + same] == LOAD_MARK[same]) same++;
    if (same == sizeof LOAD_MARK) return rip + length;
  }
  return 0;
}

// Each store is a whole word, which the padding of values allows for.
static void emit_copy(Emitter *e, const Borrowed *borrowed, Register from, size_t position, size_t size, bool marks) {
  for (size_t offset = 0, part = sizeof(uint64_t); offset < size; offset += part) {
    while (part > size - offset) part /= 2;
    emit_load_part(e, borrowed->value, at(from, (int32_t)offset), (int)part);
    if (marks) emit_bytes(e, LOAD_MARK, sizeof LOAD_MARK);
    emit_store(e, in_record(borrowed, position, offset), borrowed->value);
  }
}

size_t values_emit_before(Assembler *a, const Step *step) {
  Emitter *e = a->e;
  Append appends[MAX_STEP_RECORDS];
  size_t count = appends_of(step, appends), position = 0;
  if (!count) return 0;
  Flow flow = a->block->instructions[a->index].flow;
  bool transfers = flow != FLOW_NONE && flow != FLOW_TRAP;
  if (a->graph->span.changeable && !transfers) checks_assemble(a);  // stale code may name any address
  RegisterSet needed = 0;
  for (size_t i = 0; i < count; i++) needed |= append_registers(&appends[i]);
  Borrowed borrowed = emit_open_buffer(e, 3, needed, assembler_scratch(a), true);
  a->dirty |= borrowed.loan.used_dead;
  emit_spill(e, RSP);  // only to tell this point from others
  CacheAddress start = e->at;
  for (const Append *append = appends; append < appends + count; position += shape_records(append++->shape)) {
    Register address = emit_append(e, &borrowed, append, position);
    size_t value_records = shape_value_records(append->shape);
    bool is_write = append->shape.kind == CENSUS_WRITE;
    if (value_records)
      emit_copy(e, &borrowed, address, position + 1 + (is_write ? value_records : 0), append->shape.size, false);
    if (!is_write || !transfers) continue;
    emit_move_constant(e, borrowed.value, step->address + step->length);  // a call's return address
    emit_store(e, in_record(&borrowed, position + 1, 0), borrowed.value);
  }
  assembler_mark(a, start, POINT_PROXY, (uint16_t)(borrowed.loan.spilled | 1U << RSP));
  emit_nodes(e, &borrowed, appends, count, 0);
  emit_close_buffer(e, &borrowed, transfers ? position : 0);
  return transfers ? position : 0;
}

void values_emit_after(Assembler *a, const Step *step) {
  Emitter *e = a->e;
  Append appends[MAX_STEP_RECORDS];
  size_t count = appends_of(step, appends), position = 0;
  if (!count) return;
  Borrowed borrowed =
      emit_open_buffer(e, appends[count - 1].shape.kind == CENSUS_WRITE ? 3 : 1, 0, assembler_unused(a), false);
  for (const Append *append = appends; append < appends + count; position += shape_records(append++->shape)) {
    if (append->shape.kind != CENSUS_WRITE) continue;
    emit_load(e, borrowed.address, in_record(&borrowed, position, offsetof(Record, address)));
    emit_copy(e, &borrowed, borrowed.address, position + 1, append->shape.size, true);
  }
  emit_close_buffer(e, &borrowed, position);
}
