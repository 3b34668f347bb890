// Keeps each thread's stack of open calls, and carries out their actions.
#include "measure/regions/stand_in.h"

#include <sched.h>

#include "engine/cache/flush.h"
#include "engine/linux/user_memory.h"
#include "engine/reuse/reuse.h"
#include "measure/cycles/cycles.h"
#include "measure/regions/calls.h"

static const Measure *model;
static bool model_waits;

static void emit_certain(Assembler *a, Located instruction) {
  if (!model_waits) model->emit_certain(a, instruction);
}

static void emit_after(Assembler *a, Located instruction) {
  if (!model_waits) model->emit_after(a, instruction);
}

static void emit_target(Assembler *a) {
  if (!model_waits) model->emit_target(a);
}

const Measure *stand_in_gate(const Measure *machine_model) {
  static Measure gated;
  if (!stands_in()) return machine_model;
  model = machine_model;
  model_waits = !run.plan.stand_in.instruments_at_start;
  gated = *model;
  gated.emit_certain = emit_certain;
  gated.emit_after = model->emit_after ? emit_after : NULL;
  gated.emit_target = emit_target;
  return &gated;
}

static void switch_model(Thread *thread, bool is_on) {
  if (run.plan.stand_in.tool == VALGRIND_CALLGRIND) cycles_empty_caches(thread);  // cachegrind's stay warm
  model_waits = !is_on;
  reuse_forbid();  // an image must suit a process that has just begun
  cache_request_flush();
}

// Tells the inserted tests of the last open call.
static void show_innermost(RegionState *state) {
  OpenCall call = state->open_calls.count ? state->open_calls.items[state->open_calls.count - 1] : (OpenCall){0};
  state->innermost = (uint32_t)call.function;
  state->return_rsp = call.return_rsp;
  state->return_address = call.return_address;
}

void stand_in_begin_thread(Thread *thread) {
  RegionState *state = region_state(thread);
  if (thread->clone_flags & CLONE_THREAD) state->is_toggled = false;
  show_innermost(state);
}

void stand_in_instrument(Thread *thread, bool is_on) {
  if (region_state(thread)->is_uninstrumented != is_on) return;
  if (model) switch_model(thread, is_on);
  for (Thread *each = NULL; (each = regions_next_covered(thread, true, each));) {
    RegionState *state = region_state(each);
    state->is_uninstrumented = !is_on;
    state->is_toggled = false;
    state->open_calls.count = 0;
    show_innermost(state);
    regions_tell(thread, each);
  }
}

static void end_part(Thread *thread, RawAction action, TargetAddress function) {
  RawRegionEnd end = {.fate = action == RAW_ZEROES_BEFORE ? RAW_END_ZERO : RAW_END_EMIT,
                      .action = action,
                      .function = places_function_number(function)};
  regions_end_as(thread, !run.plan.stand_in.separates_threads, &end, "");
}

static void leave(Thread *thread) {
  RegionState *state = region_state(thread);
  OpenCall call = state->open_calls.items[--state->open_calls.count];
  show_innermost(state);
  if (call.actions & RAW_DUMPS_AFTER) end_part(thread, RAW_DUMPS_AFTER, call.function);
  if (call.actions & RAW_TOGGLES) state->is_toggled = !state->is_toggled;
}

static bool is_open(const RegionState *state, TargetAddress function) {
  for (size_t i = state->open_calls.count; i-- > 0;)
    if (state->open_calls.items[i].function == function) return true;
  return false;
}

static bool enter(Thread *thread, uint32_t actions) {
  RegionState *state = region_state(thread);
  TargetAddress rsp = thread->registers.general[RSP];
  OpenCall call = {thread->registers.rip, rsp + sizeof rsp, .actions = actions};
  if (state->innermost == (uint32_t)call.function) return false;
  if (state->is_uninstrumented || is_open(state, call.function)) call.actions = 0;
  if (user_read(&call.return_address, rsp, sizeof rsp)) places_add(call.return_address, PLACE_RETURN);
  VECTOR_PUSH(&state->open_calls, call);
  show_innermost(state);
  if (call.actions & RAW_DUMPS_BEFORE)
    end_part(thread, RAW_DUMPS_BEFORE, call.function);
  else if (call.actions & RAW_ZEROES_BEFORE)
    end_part(thread, RAW_ZEROES_BEFORE, call.function);
  if (call.actions & RAW_TOGGLES) state->is_toggled = !state->is_toggled;
  return call.actions;
}

bool stand_in_reach(Thread *thread, uint32_t place) {
  RegionState *state = region_state(thread);
  TargetAddress rsp = thread->registers.general[RSP];
  if ((place & PLACE_STACK) && state->stack_due) {
    state->stack_due = false;
    while (calls_is_above(state, rsp)) leave(thread);
  }
  // A tail call returns together with its caller.
  while ((place & PLACE_RETURN) && state->open_calls.count && rsp == state->return_rsp) leave(thread);
  return (place & PLACE_FUNCTION) && enter(thread, place & PLACE_FUNCTION);
}
