// Asks the budget for the next count at which a trigger is due.
#include "measure/regions/icount.h"

#include "engine/budget.h"

static const uint64_t NEVER = INT64_MAX;

static void reached(Thread *thread);
static BudgetSubscriber subscriber = {.kind = BUDGET_EXACT, .reached = reached};
static void (*settle_thread)(Thread *);

bool icount_start(void (*settle)(Thread *)) {
  bool used = false;
  for (RawTriggerRole role = RAW_ROLE_START; role <= RAW_ROLE_STOP; role++)
    used |= regions_have_trigger(RAW_TRIGGER_ICOUNT, role) || regions_have_trigger(RAW_TRIGGER_ICOUNT_AFTER, role);
  settle_thread = settle;
  if (used) budget_subscribe(&subscriber);
  return used;
}

static uint64_t count_of(Thread *thread) { return thread->clock - region_state(thread)->first_clock; }

// The one that would end the present phase, or NULL.
static const RawTrigger *relative_trigger(const RegionState *state) {
  RawTriggerRole role = state->phase == PHASE_ON ? RAW_ROLE_STOP : RAW_ROLE_START;
  EACH_TRIGGER(trigger) {
    if (trigger->kind == RAW_TRIGGER_ICOUNT_AFTER && trigger->role == role) return trigger;
  }
  return NULL;
}

static void begin_phase(Thread *thread) {
  RegionState *state = region_state(thread);
  const RawTrigger *trigger = relative_trigger(state);
  state->relative_due = trigger ? count_of(thread) + trigger->value : NEVER;
  state->was_on = state->phase == PHASE_ON;
}

void icount_begin_thread(Thread *thread) {
  RegionState *state = region_state(thread);
  state->first_clock = thread->clock;
  state->next_count = 0;
  begin_phase(thread);
}

void icount_schedule(Thread *thread) {
  RegionState *state = region_state(thread);
  if (state->was_on != (state->phase == PHASE_ON)) begin_phase(thread);
  uint64_t due = state->relative_due;
  EACH_TRIGGER(trigger) {
    if (trigger->kind == RAW_TRIGGER_ICOUNT && trigger->value >= state->next_count && trigger->value < due)
      due = trigger->value;
  }
  budget_set(thread, &subscriber, state->first_clock + due);
}

static bool is_due(Thread *thread, RawTriggerRole role) {
  const RegionState *state = region_state(thread);
  uint64_t count = count_of(thread);
  const RawTrigger *relative = count >= state->relative_due ? relative_trigger(state) : NULL;
  if (relative && relative->role == role) regions_fire(relative);
  return (count >= state->next_count && regions_fire_matching(RAW_TRIGGER_ICOUNT, role, count)) ||
         (relative && relative->role == role);
}

static void reached(Thread *thread) {
  RegionState *state = region_state(thread);
  bool all = run.plan.all_threads;
  if (is_due(thread, RAW_ROLE_STOP)) regions_stop(thread, all);
  icount_schedule(thread);
  if (is_due(thread, RAW_ROLE_START)) regions_start(thread, all);
  state->next_count = count_of(thread) + 1;
  settle_thread(thread);
}
