// Only a group's first guard is in line. The others and its records are stubs. A guard is armed when its own group
// fills the buffer, so the busiest come first.
#include "measure/access/guard_code.h"

#include "engine/calls/code.h"
#include "measure/access/stream.h"

// A thread that is allocating would only disarm them.
enum { ENOUGH_CALM = 2 };
// The stubs that the rest of a unit may need without guards.
enum { SPARED_STUB_BYTES = 512 << 10 };

#define IN_CELL(cell, field) at_gs(THREAD_ACCESS_MEMORY + (cell) * sizeof(GuardCell) + offsetof(GuardCell, field))

// A guard goes by the running node, which a switch of stacks may change part-way.
bool guard_code_suits(const Assembler *a) {
  const Stream *stream = thread_current()->accesses;
  return a->unit->kind == UNIT_HOT && !block_switches_stack(a->block) && guards_remain() && stream &&
         stream->calm >= ENOUGH_CALM;
}

static void make_room(Thread *thread, Guard group) {
  Stream *stream = thread->accesses;
  stream_make_room(thread, 0);
  NodeOffset node = room_cells(thread)->root.running;
  Guard guard = stream->is_counted && stream->calm >= ENOUGH_CALM ? guards_choose(stream, group, node) : 0;
  if (!guard) return;
  callout_lock(thread);
  guards_arm(stream, guard, node);
  callout_unlock(thread);
}

// What the tests borrow.
typedef struct {
  Loan loan;
  bool saves_flags;  // in AX
  Register rax;      // has the target's value of it
  Register scratch;
  CacheAddress miss;  // where the records are written
} Space;

static Space emit_borrow(Emitter *e, RegisterSet dead, RegisterSet needed) {
  Space space = {{.dead = dead, .taken = needed}, .saves_flags = (dead & ALL_FLAGS) != ALL_FLAGS, .rax = RAX};
  if (!space.saves_flags)
    space.loan.used_dead = ALL_FLAGS;
  else if (needed >> RAX & 1)
    emit_move(e, space.rax = loan_take_any(e, &space.loan), RAX);
  else
    loan_take(e, &space.loan, RAX);
  if (space.saves_flags) emit_save_flags(e);
  space.scratch = loan_take_any(e, &space.loan);
  return space;
}

static void emit_give_back(Emitter *e, const Space *space) {
  if (space->saves_flags) emit_restore_flags(e);
  if (space->rax != RAX) emit_move(e, RAX, space->rax);
  emit_restore(e, space->loan.spilled);
}

// With the running node in the scratch register.
static void emit_guard(Emitter *e, Guard guard, const Append *appends, size_t count, const Space *space,
                       CacheAddress next) {
  emit_compare_32(e, IN_CELL(guard, node), space->scratch);
  emit_branch(e, IF_NOT_EQUAL, next);
  for (size_t i = 0; i < count; i++) {
    if (!append_registers(&appends[i])) continue;
    Memory address = appends[i].operand.memory;
    if (address.base == RAX) address.base = space->rax;
    if (address.index == RAX) address.index = space->rax;
    emit_lea(e, space->scratch, address);
    emit_operate_load(e, SUB, space->scratch, IN_CELL(guard + i, whereabouts.start));
    emit_operate_load(e, CMP, space->scratch, IN_CELL(guard + i, whereabouts.places));
    emit_branch(e, IF_ABOVE_OR_EQUAL, space->miss);
  }
  emit_operate_memory(e, SUB, IN_CELL(guard, left), sizeof(int64_t), 1);
  emit_branch(e, IF_SIGN, space->miss);
}

static void emit_miss(Emitter *e, Guard group, size_t count, const Space *space) {
  emit_operate_memory(e, CMP, at_gs(offsetof(Thread, access_cursor) + STREAM_FULL_BYTE), 1, 0);
  CacheAddress has_room = emit_short_branch(e, IF_NOT_EQUAL);
  emit_callout(e, make_room, group);
  emit_label(e, has_room);
  emit_load(e, space->scratch, IN_CELL(group, left));
  for (size_t way = 1; way < GUARD_WAYS; way++)
    emit_operate_load(e, ADD, space->scratch, IN_CELL(group + way * count, left));
  emit_store(e, IN_CELL(group, left_at_miss), space->scratch);
  emit_give_back(e, space);
}

// 0 if it can have no guards.
static Guard new_group(const Append *appends, size_t count) {
  const Emitter *stubs = &cache.areas[AREA_STUBS];
  if (count > MAX_GUARDED_RECORDS || !guards_remain() || stubs->limit - stubs->at < SPARED_STUB_BYTES) return 0;
  GuardedRecord records[MAX_GUARDED_RECORDS];
  for (size_t i = 0; i < count; i++) {
    if (appends[i].operand.segment || appends[i].operand.is_narrow) return 0;
    records[i] = (GuardedRecord){appends[i].number, !append_registers(&appends[i]),
                                 (TargetAddress)appends[i].operand.memory.displacement};
  }
  return guards_new(records, count);
}

Guard guard_code_emit(Assembler *a, const Append *appends, size_t count, RegisterSet needed) {
  Guard group = new_group(appends, count);
  if (!group) return 0;
  Emitter *e = a->e, *stubs = &cache.areas[AREA_STUBS];
  RegisterSet dead = assembler_scratch(a);
  Space space = emit_borrow(e, dead, needed);

  CacheAddress next = space.miss = stubs->at, exits[GUARD_WAYS];
  emit_miss(stubs, group, count, &space);
  Borrowed borrowed = emit_open_buffer(stubs, 2, needed, dead, false);
  for (size_t i = 0; i < count; i++) emit_append(stubs, &borrowed, &appends[i], i);
  emit_nodes(stubs, &borrowed, appends, count, 0);
  emit_close_buffer(stubs, &borrowed, count);
  exits[0] = emit_branch(stubs, ALWAYS, NULL);
  for (size_t way = GUARD_WAYS - 1; way; way--) {
    CacheAddress start = stubs->at;
    emit_guard(stubs, (Guard)(group + way * count), appends, count, &space, next);
    exits[way] = emit_branch(stubs, ALWAYS, NULL);
    next = start;
  }

  emit_load_32(e, space.scratch, running_node());
  emit_guard(e, group, appends, count, &space, next);
  for (size_t way = 1; way < GUARD_WAYS; way++) patch_branch(exits[way], e->at);
  emit_give_back(e, &space);
  patch_branch(exits[0], e->at);
  a->dirty |= space.loan.used_dead | borrowed.loan.used_dead;
  return group;
}
