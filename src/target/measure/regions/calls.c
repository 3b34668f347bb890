// Tests at the entries of functions, at the places where their calls return, and after loads of rsp.
#include "measure/regions/calls.h"

#include "engine/callout.h"
#include "engine/linux/user_memory.h"
#include "engine/translate/exit_tests.h"
#include "measure/regions/harness.h"

enum { WORD = 8, MAX_LEFT_CALLS = 1 << 14 };

static uint32_t masks[RAW_ROLE_COUNT];
static const RawTrigger *by_bit[RAW_MAX_FUNCTION_TRIGGERS];

void calls_read_triggers(void) {
  unsigned bit = 0;
  EACH_TRIGGER(trigger) {
    if (trigger->kind != RAW_TRIGGER_FUNCTION || bit == RAW_MAX_FUNCTION_TRIGGERS) continue;
    masks[trigger->role % RAW_ROLE_COUNT] |= 1U << bit;
    by_bit[bit++] = trigger;
  }
}

void calls_arm(Thread *thread) {
  RegionState *state = region_state(thread);
  state->armed = masks[state->phase == PHASE_ON ? RAW_ROLE_STOP : RAW_ROLE_START];
  if (!state->call) state->armed |= masks[RAW_ROLE_ONLY_IN];
}

// Such a function is armed again as soon as it has had its event.
static bool starts_and_stops(uint32_t matched) {
  return (matched & masks[RAW_ROLE_START]) && (matched & masks[RAW_ROLE_STOP]);
}

static void emit_entry_test(Assembler *a, uint32_t matched) {
  Emitter *e = a->e;
  exit_test_begin(a);
  if (stands_in()) {
    emit_operate_memory(e, CMP, REGION_FIELD(innermost), 4, (int32_t)a->block->address);
    places_end_test(a, IF_NOT_EQUAL, (uint16_t)matched);
  } else if (starts_and_stops(matched) || follows_harness()) {
    emit_operate_memory(e, CMP, REGION_FIELD(passing), 4, 0);
    emit_store_constant_32(e, REGION_FIELD(passing), 0);
    places_end_test(a, IF_EQUAL, (uint16_t)matched);
  } else {
    emit_test_memory_32(e, REGION_FIELD(armed), matched);
    places_end_test(a, IF_NOT_EQUAL, (uint16_t)matched);
  }
}

void calls_emit_tests(Assembler *a) {
  uint32_t note = a->block->note;
  if (note & PLACE_STACK) {
    exit_test_begin(a);
    emit_operate_memory(a->e, CMP, REGION_FIELD(stack_due), 4, 0);
    places_end_test(a, IF_NOT_EQUAL, PLACE_STACK);
  }
  if (note & PLACE_RETURN) {
    exit_test_begin(a);
    emit_operate_load(a->e, CMP, RSP, REGION_FIELD(return_rsp));
    places_end_test(a, IF_EQUAL, PLACE_RETURN);
  }
  if (note & PLACE_FUNCTION) emit_entry_test(a, note & PLACE_FUNCTION);
}

// The unwinder of exceptions points rsp at the return address, which it has replaced by its landing pad.
bool calls_is_above(const RegionState *state, TargetAddress rsp) {
  if (state->return_rsp && rsp + WORD == state->return_rsp) return *(const TargetAddress *)rsp != state->return_address;
  return state->return_rsp && rsp >= state->return_rsp;
}

// The latest that holds rsp, or NULL.
static LeftCall *left_call_at(RegionState *state, TargetAddress rsp) {
  for (size_t i = state->left_calls.count; i-- > 0;) {
    LeftCall *call = &state->left_calls.items[i];
    if (rsp >= call->low && rsp < call->return_rsp) return call;
  }
  return NULL;
}

static void judge_switch(Thread *thread, uint32_t unused) {
  (void)unused;
  RegionState *state = region_state(thread);
  TargetAddress rsp = thread->registers.general[RSP];
  state->stack_due = calls_is_above(state, rsp) || left_call_at(state, rsp);
}

void calls_emit_before_switch(Emitter *e) { emit_store(e, REGION_FIELD(rsp_before_switch), RSP); }
void calls_emit_after_switch(Emitter *e) { emit_callout(e, judge_switch, 0); }

static void set_call(RegionState *state, TargetAddress return_rsp, TargetAddress return_address) {
  state->call = return_rsp ? CALL_OPEN : CALL_NONE;
  state->return_rsp = return_rsp;
  state->return_address = return_address;
}

static LeftCall take_left_call(RegionState *state, LeftCall *call) {
  LeftCall taken = *call;
  *call = state->left_calls.items[--state->left_calls.count];
  return taken;
}

// A coroutine may come back to its call. One that longjmp or an exception left is known by its return address, which is
// soon overwritten.
static void follow_switch(Thread *thread) {
  RegionState *state = region_state(thread);
  TargetAddress rsp = thread->registers.general[RSP], return_address;
  state->stack_due = false;
  LeftCall *found = left_call_at(state, rsp);
  LeftCall resumed = found ? take_left_call(state, found) : (LeftCall){0};
  if (!found || !user_read(&return_address, resumed.return_rsp - WORD, WORD) ||
      return_address != resumed.return_address)
    resumed = (LeftCall){0};
  if (!resumed.return_rsp && !calls_is_above(state, rsp)) return;
  if (state->return_rsp && state->left_calls.count < MAX_LEFT_CALLS && state->rsp_before_switch < state->return_rsp)
    VECTOR_PUSH(&state->left_calls, (LeftCall){state->rsp_before_switch, state->return_rsp, state->return_address});
  set_call(state, resumed.return_rsp, resumed.return_address);
}

void calls_poll(Thread *thread, uint32_t place) {
  RegionState *state = region_state(thread);
  if ((place & PLACE_STACK) && state->stack_due) follow_switch(thread);
  if ((place & PLACE_RETURN) && thread->registers.general[RSP] == state->return_rsp) set_call(state, 0, 0);
}

static void open_call(Thread *thread) {
  RegionState *state = region_state(thread);
  TargetAddress rsp = thread->registers.general[RSP], return_address = 0;
  for (LeftCall *stale; (stale = left_call_at(state, rsp));) take_left_call(state, stale);
  if (user_read(&return_address, rsp, WORD)) places_add(return_address, PLACE_RETURN);
  set_call(state, rsp + WORD, return_address);
  regions_count_entry(thread);
}

static bool fires(uint32_t matched, RawTriggerRole role) {
  for (uint32_t rest = matched & masks[role]; rest; rest &= rest - 1) regions_fire(by_bit[__builtin_ctz(rest)]);
  return matched & masks[role];
}

bool calls_enter(Thread *thread, uint32_t matched) {
  RegionState *state = region_state(thread);
  bool all = run.plan.all_threads;
  bool stops = state->phase == PHASE_ON && fires(matched, RAW_ROLE_STOP);
  if (stops) regions_stop(thread, all);
  bool starts = state->phase != PHASE_ON && fires(matched, RAW_ROLE_START);
  if (starts) regions_start(thread, all);
  bool opens = !state->call && fires(matched, RAW_ROLE_ONLY_IN);
  if (opens) open_call(thread);
  state->passing = starts_and_stops(matched);
  return stops || starts || opens;
}
