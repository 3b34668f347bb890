// Hands the engine's events to the markers and triggers, and moves a thread's counts to where those have sent it.
#include "measure/regions/regions.h"

#include "engine/cache/flush.h"
#include "engine/counters.h"
#include "engine/translate/assembler.h"
#include "measure/regions/calls.h"
#include "measure/regions/harness.h"
#include "measure/regions/icount.h"
#include "measure/regions/markers.h"
#include "measure/regions/places.h"
#include "measure/regions/stand_in.h"

static bool counts_instructions, follows_calls;

static void prepare_tests(Thread *thread) {
  calls_arm(thread);
  if (counts_instructions) icount_schedule(thread);
}

static void settle_at(Thread *thread, bool at_entry) {
  uint32_t region = regions_current(thread);
  prepare_tests(thread);
  if (region == thread->region) return;
  if (counters_switch(thread, region, regions_current_recurs(thread))) cache_request_flush();
  MEASURES_TELL(region_changed, thread, at_entry);
}

static void settle(Thread *thread) { settle_at(thread, false); }

// No measure has counted anything for the thread yet.
static void begin(Thread *thread) {
  regions_become_child(thread);
  if (stands_in()) stand_in_begin_thread(thread);
  icount_begin_thread(thread);
  thread->region = regions_current(thread);
  prepare_tests(thread);
}

static void thread_started(Thread *thread) {
  if (!thread->clone_flags) harness_hand_over(thread);
  if (!thread->clone_flags) regions_begin_thread(thread);
  begin(thread);
}

static uint32_t note(const CodeSpan *span, Located instruction) {
  if (follows_harness()) return harness_note(instruction.address, places_note(span, instruction));
  bool is_marker = instruction.instruction->length == MARKER_BYTES && markers_recognize(instruction);
  return (is_marker ? NOTE_TAKEN_OVER : 0) | (triggers.count ? places_note(span, instruction) : 0);
}

static void emit_before(Assembler *a, Located instruction) {
  if (a->index == 0) calls_emit_tests(a);
  if (follows_calls && located_switches_stack(instruction)) calls_emit_before_switch(a->e);
}

static void emit_after(Assembler *a, Located instruction) {
  if (follows_calls && located_switches_stack(instruction)) calls_emit_after_switch(a->e);
}

static void reach(Thread *thread, uint32_t place) {
  if (stands_in()) {
    settle_at(thread, stand_in_reach(thread, place));
    return;
  }
  if (follows_harness()) {
    harness_reach(thread, place & PLACE_FUNCTION);
    settle(thread);
    return;
  }
  calls_poll(thread, place);
  settle_at(thread, (place & PLACE_FUNCTION) && calls_enter(thread, place & PLACE_FUNCTION));
}

static void left_cache(Thread *thread, const CutExit *exit) { reach(thread, exit->point.detail); }

static void emulating(Thread *thread, const struct Emulated *emulated, int runs) {
  if (runs < 0) return;
  reach(thread, emulated->note);
  region_state(thread)->passing = false;
  if (!(emulated->note & NOTE_TAKEN_OVER)) return;
  markers_before(thread, emulated->bytes);
  settle(thread);
}

static void took_over(Thread *thread, const struct Emulated *emulated) {
  markers_after(thread, emulated->bytes);
  settle(thread);
}

const Measure *regions_measure(void) {
  static Measure measure = {
      .thread_cloned = regions_inherit,
      .thread_started = thread_started,
      .thread_forked = begin,
      .thread_lost = regions_end_thread,
      .thread_ended = regions_end_thread,
      .thread_returning = settle,
      .note = note,
      .left_cache = left_cache,
      .emulating = emulating,
      .took_over = took_over,
  };
  regions_read_triggers();
  calls_read_triggers();
  counts_instructions = icount_start(settle);
  follows_calls = regions_have_trigger(RAW_TRIGGER_FUNCTION, RAW_ROLE_ONLY_IN);
  if (follows_calls || follows_harness() || regions_have_trigger(RAW_TRIGGER_FUNCTION, RAW_ROLE_START) ||
      regions_have_trigger(RAW_TRIGGER_FUNCTION, RAW_ROLE_STOP)) {
    measure.emit_before = emit_before;
    measure.emit_after = emit_after;
  }
  return &measure;
}
