// Keeps each thread's budget of instructions.
#include "measure/regions/icount.h"

#include "base/map.h"
#include "engine/translate/assembler.h"

static const uint64_t NEVER = INT64_MAX;

// The target may have changed a block's bytes by the time that it is cut.
typedef struct {
  size_t count;
  uint8_t lengths[];
} Shape;

static Map shapes;

static uint64_t shape_key(const Unit *unit, size_t block) { return (uint64_t)unit->first_counter << 16 | block; }

bool icount_is_used(void) {
  bool used = false;
  for (RawTriggerRole role = RAW_ROLE_START; role <= RAW_ROLE_STOP; role++)
    used |= regions_have_trigger(RAW_TRIGGER_ICOUNT, role) || regions_have_trigger(RAW_TRIGGER_ICOUNT_AFTER, role);
  return used;
}

static uint64_t count_of(const RegionState *state) { return state->due - (uint64_t)state->budget; }

// The one that would end the present phase, or NULL.
static const RawTrigger *relative_trigger(const RegionState *state) {
  RawTriggerRole role = state->phase == PHASE_ON ? RAW_ROLE_STOP : RAW_ROLE_START;
  EACH_TRIGGER(trigger) {
    if (trigger->kind == RAW_TRIGGER_ICOUNT_AFTER && trigger->role == role) return trigger;
  }
  return NULL;
}

static void begin_phase(RegionState *state) {
  const RawTrigger *trigger = relative_trigger(state);
  state->relative_due = trigger ? count_of(state) + trigger->value : NEVER;
  state->was_on = state->phase == PHASE_ON;
}

void icount_begin_thread(Thread *thread) {
  RegionState *state = region_state(thread);
  state->due = state->next_count = state->budget = 0;
  begin_phase(state);
}

void icount_schedule(Thread *thread) {
  RegionState *state = region_state(thread);
  if (state->was_on != (state->phase == PHASE_ON)) begin_phase(state);
  uint64_t count = count_of(state);
  state->due = state->relative_due;
  EACH_TRIGGER(trigger) {
    if (trigger->kind == RAW_TRIGGER_ICOUNT && trigger->value >= state->next_count && trigger->value < state->due)
      state->due = trigger->value;
  }
  state->budget = (int64_t)(state->due - count);
}

static bool is_due(RegionState *state, RawTriggerRole role) {
  uint64_t count = count_of(state);
  const RawTrigger *relative = count >= state->relative_due ? relative_trigger(state) : NULL;
  if (relative && relative->role == role) regions_fire(relative);
  return (count >= state->next_count && regions_fire_matching(RAW_TRIGGER_ICOUNT, role, count)) ||
         (relative && relative->role == role);
}

void icount_poll(Thread *thread) {
  RegionState *state = region_state(thread);
  if (state->budget > 0) return;
  bool all = run.plan.all_threads;
  if (is_due(state, RAW_ROLE_STOP)) regions_stop(thread, all);
  icount_schedule(thread);
  if (is_due(state, RAW_ROLE_START)) regions_start(thread, all);
  state->next_count = count_of(state) + 1;
  icount_schedule(thread);
}

void icount_emit_test(Assembler *a) {
  const Block *block = a->block;
  Shape *shape = arena_allocate(&cache.arena, sizeof *shape + block->count);
  shape->count = block->count;
  for (size_t i = 0; i < block->count; i++) shape->lengths[i] = block->instructions[i].length;
  map_put(&shapes, shape_key(a->unit, graph_index(a->graph, block)), (uintptr_t)shape);

  places_begin_test(a);
  emit_operate_memory(a->e, SUB, REGION_FIELD(budget), 8, block->count);
  places_end_test(a, IF_SIGN, PLACE_COUNT);
}

void icount_refund(Thread *thread, const Unit *unit, const Point *point, uint16_t offset) {
  const Shape *shape = map_get_pointer(&shapes, shape_key(unit, point->block));
  size_t completed = 0;
  for (size_t at = 0; at < offset; completed++) at += shape->lengths[completed];
  region_state(thread)->budget += (int64_t)(shape->count - completed);
}

void icount_run_out(Thread *thread, const Unit *unit, const Point *point) {
  const Shape *shape = map_get_pointer(&shapes, shape_key(unit, point->block));
  int64_t budget = region_state(thread)->budget;
  TargetAddress end = thread->registers.rip;
  for (int64_t i = 0; i < budget; i++) end += shape->lengths[i];
  if (budget > 0) places_add(end, PLACE_COUNT);
  icount_poll(thread);
}

void icount_forget_blocks(void) { map_free(&shapes); }
