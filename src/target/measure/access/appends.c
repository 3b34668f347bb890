// A record costs a lea and two or three stores.
#include "measure/access/appends.h"

#include "engine/calls/code.h"
#include "engine/translate/transfers.h"
#include "measure/access/stream.h"

static Memory cursor_slot(size_t byte) { return at_gs(offsetof(Thread, access_cursor) + byte); }

size_t appends_of(const Step *step, Append appends[MAX_STEP_RECORDS]) {
  size_t count = 0;
  if (step->interest.executions) {
    appends[count] = (Append){
        {.place = step->place, .size = step->length, .kind = CENSUS_EXECUTE, .consumers = step->interest.executions},
        .operand = {.memory = at(NO_REGISTER, 0)}};
    appends[count++].operand.memory.displacement = (int64_t)step->address;
  }
  for (unsigned kind = CENSUS_READ; kind <= CENSUS_WRITE; kind++) {
    Consumers consumers = kind == CENSUS_READ ? step->interest.reads : step->interest.writes;
    for (size_t i = 0; consumers && i < step->accesses.count; i++) {
      const MemoryOperand *operand = &step->accesses.operands[i];
      if (operand->kinds & kind)
        appends[count++] = (Append){{.place = step->place, .size = operand->size, .kind = kind, .consumers = consumers},
                                    .operand = *operand};
    }
  }
  return count;
}

static void emit_room_test(Emitter *e, bool uses_flags) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  if (uses_flags) {
    emit_operate_memory(e, CMP, cursor_slot(STREAM_FULL_BYTE), 1, 0);
    emit_branch(e, IF_EQUAL, stubs->at);
  } else {
    emit_load_part(e, RCX, cursor_slot(STREAM_FULL_BYTE), 1);
    emit_jump_if_rcx_zero(e, stubs->at);
  }
  emit_callout(stubs, stream_make_room, 0);
  emit_branch(stubs, ALWAYS, e->at);
}

Borrowed emit_open_buffer(Emitter *e, size_t count, RegisterSet needed, RegisterSet dead, bool tests_room) {
  Borrowed borrowed = {.cursor = NO_REGISTER, .loan = {.dead = dead, .taken = needed}};
  if (tests_room && (dead & ALL_FLAGS) == ALL_FLAGS) {
    emit_room_test(e, true);
    borrowed.loan.used_dead = ALL_FLAGS;
  } else if (tests_room && (needed >> RCX & 1)) {
    emit_spill(e, RCX);
    emit_room_test(e, false);
    emit_unspill(e, RCX);
  } else if (tests_room) {
    borrowed.cursor = loan_take(e, &borrowed.loan, RCX);
    emit_room_test(e, false);
  }
  if (borrowed.cursor == NO_REGISTER) borrowed.cursor = loan_take_any(e, &borrowed.loan);
  if (count > 1) borrowed.address = loan_take_any(e, &borrowed.loan);
  if (count > 2) borrowed.value = loan_take_any(e, &borrowed.loan);
  emit_load(e, borrowed.cursor, cursor_slot(0));
  return borrowed;
}

void emit_close_buffer(Emitter *e, const Borrowed *borrowed, size_t committed) {
  if (committed) {
    emit_lea(e, borrowed->cursor, in_record(borrowed, committed, 0));
    emit_store(e, cursor_slot(0), borrowed->cursor);
  }
  emit_restore(e, borrowed->loan.spilled);
}

static Register emit_sum(Emitter *e, Register to, const MemoryOperand *operand) {
  Memory memory = operand->memory;
  if (memory.base == NO_REGISTER && memory.index == NO_REGISTER) {
    emit_move_constant(e, to, operand->is_narrow ? (uint32_t)memory.displacement : (uint64_t)memory.displacement);
    return to;
  }
  if (memory.index == NO_REGISTER && !memory.displacement && !operand->is_narrow && !operand->segment)
    return memory.base;
  emit_lea(e, to, memory);
  if (operand->is_narrow) emit_move_32(e, to, to);
  return to;
}

Register emit_append(Emitter *e, const Borrowed *borrowed, const Append *append, size_t position) {
  Register address = emit_sum(e, borrowed->address, &append->operand), cursor = borrowed->cursor;
  if (append->operand.segment) {
    bool is_fs = append->operand.segment == SEGMENT_FS;
    emit_load(e, cursor, at_gs(is_fs ? offsetof(Thread, registers.fs_base) : offsetof(Thread, registers.gs_base)));
    emit_lea(e, address, at_indexed(address, cursor, 0, 0));
    emit_load(e, cursor, cursor_slot(0));
  }
  emit_store(e, in_record(borrowed, position, offsetof(Record, address)), address);
  uint32_t number = append->number ? append->number : shapes_number(append->shape);
  emit_store_constant(e, in_record(borrowed, position, offsetof(Record, shape)), (int32_t)number);
  return address;
}

void emit_nodes(Emitter *e, const Borrowed *borrowed, const Append *appends, size_t count, size_t position) {
  bool is_loaded = false;
  for (const Append *append = appends; append < appends + count; position += shape_records(append++->shape)) {
    if (shape_is_anonymous(append->shape)) continue;
    if (!is_loaded) emit_load_32(e, borrowed->address, running_node());
    is_loaded = true;
    emit_store_32(e, in_record(borrowed, position, offsetof(Record, node)), borrowed->address);
  }
}
