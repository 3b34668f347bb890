// Gives the timers their events and their memory, and finds out what a pause costs.
//
// Every callout and every stay in the engine is a pause, so the watcher's own work needs none.
#include "measure/times.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/vector.h"
#include "engine/callout.h"
#include "engine/calls/calls.h"
#include "engine/calls/shadow.h"
#include "engine/process.h"
#include "engine/switch.h"
#include "engine/translate/assembler.h"
#include "engine/translate/clock.h"
#include "measure/timed_code.h"
#include "raw/regions.h"

enum { XMM_OFFSET = 160, XMM_BYTES = 16 };  // in XSAVE's form
enum { MAX_REGION_CHANGES = 50000 };        // each takes a series

typedef struct {
  Timers timers;  // first
  Thread *thread;
  uint32_t series, region;
  VECTOR(void *) blocks;  // of private memory
} ThreadTimes;

static uint64_t hidden_ticks[PAUSE_KINDS];

static Timers *timers_of(const Thread *thread) { return thread->timers; }

static void *new_memory(Timers *timers, size_t size) {
  ThreadTimes *times = (ThreadTimes *)timers;
  callout_lock(times->thread);
  void *block = memory_zeroed(size, 1);
  VECTOR_PUSH(&times->blocks, block);
  callout_unlock(times->thread);
  return block;
}

static void *new_items(Timers *timers, size_t size) {
  ThreadTimes *times = (ThreadTimes *)timers;
  callout_lock(times->thread);
  RawTimes *record = raw_writer_reserve(&raw, RAW_TIMES, sizeof *record + size);
  record->series = times->series;
  record->thread = times->thread->record ? times->thread->id : 0;
  record->region = times->region;
  record->address = (TargetAddress)record->items;
  raw_writer_publish(&raw, &record->record, sizeof *record + size);
  callout_unlock(times->thread);
  return record->items;
}

static Span *resize_spans(Timers *timers, Span *spans, size_t count) {
  Thread *thread = ((ThreadTimes *)timers)->thread;
  callout_lock(thread);
  spans = memory_resize(spans, count, sizeof *spans);
  callout_unlock(thread);
  return spans;
}

static TimerHost host = {.new_items = new_items, .new_memory = new_memory, .resize_spans = resize_spans};

static void pause_timers(Thread *thread, PauseKind kind) {
  timers_pause(timers_of(thread), raw_read_ticks(), hidden_ticks[kind], thread->clock);
}

static void resume_timers(Thread *thread) {
  thread->mark = heap_reference(timers_running(timers_of(thread)));
  timers_resume(timers_of(thread));
}

static void begin_series(Thread *thread) {
  ((ThreadTimes *)timers_of(thread))->series = raw_writer_new_id(&raw);
  ((ThreadTimes *)timers_of(thread))->region = thread->region;
  timers_begin_series(timers_of(thread), thread->clock);
}

enum { CALIBRATION_ROUNDS = 16, CALIBRATION_PAUSES = 16, CALIBRATION_STACK_WORDS = 512 };

static void do_nothing(Thread *thread, uint32_t unused) {
  (void)thread;
  (void)unused;
}

static void pause_by_callouts(Thread *thread, CacheAddress callouts) {
  uint64_t stack[CALIBRATION_STACK_WORDS];
  thread->engine_rsp = (uintptr_t)(stack + CALIBRATION_STACK_WORDS);
  ((void (*)(void))callouts)();
  thread->engine_rsp = 0;
}

static void pause_by_exits(Thread *thread, CacheAddress unused) {
  (void)unused;
  for (int i = 0; i < CALIBRATION_PAUSES; i++) {
    switch_enter((CacheAddress)switch_leave);
    pause_timers(thread, PAUSE_EXIT);
    resume_timers(thread);
  }
}

// What a span is charged for each pause when nothing runs between them, in the round that was least disturbed.
static uint64_t measure_pauses(Thread *thread, void (*make_pauses)(Thread *, CacheAddress), CacheAddress code) {
  RawTimeHead head = {0};
  Timers scratch = {.head = &head};
  thread->timers = &scratch;
  uint64_t least = UINT64_MAX;
  for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
    RawSpan span = {0};
    scratch.innermost = &span;
    resume_timers(thread);
    make_pauses(thread, code);
    if (span.cost.ticks < least) least = span.cost.ticks;
  }
  thread->timers = NULL;
  return least / CALIBRATION_PAUSES;
}

static void calibrate(Thread *thread) {
  Emitter *e = &cache.areas[AREA_STUBS];
  CacheAddress callouts = e->at;
  for (int i = 0; i < CALIBRATION_PAUSES; i++) emit_callout(e, do_nothing, 0);
  emit_return(e);
  Registers registers = thread->registers;
  hidden_ticks[PAUSE_EXIT] = measure_pauses(thread, pause_by_exits, NULL);
  hidden_ticks[PAUSE_CALLOUT] = measure_pauses(thread, pause_by_callouts, callouts);
  thread->registers = registers;
}

static void thread_started(Thread *thread) {
  static bool is_calibrated;
  if (!is_calibrated) calibrate(thread);
  is_calibrated = true;
  ThreadTimes *times = memory_zeroed(1, sizeof *times);
  times->timers.host = &host;
  times->thread = thread;
  thread->timers = &times->timers;
  begin_series(thread);
}

static void thread_forked(Thread *thread) {
  host.forks++;
  if (!thread->record) host.calls_taken = NULL;
  begin_series(thread);
}

static void free_timers(Thread *thread) {
  ThreadTimes *times = (ThreadTimes *)timers_of(thread);
  if (!times) return;
  thread->timers = NULL;
  VECTOR_EACH(block, &times->blocks) free(*block);
  VECTOR_FREE(&times->blocks);
  free(times->timers.stack.spans);
  free(times);
}

static void thread_ended(Thread *thread) {
  if (!timers_of(thread)) return;
  pause_timers(thread, PAUSE_SYSCALL);
  timers_end_series(timers_of(thread));
  free_timers(thread);
}

static uint32_t watches(TargetAddress address, const CodeSpan *span) {
  return heap_reference(timed_function_at(span, address));
}

static void enter(Thread *thread, const Timeable *function, size_t depth) {
  ArgumentRegisters registers;
  registers.general = thread->registers.general;
  if (function->argument_count && thread->in_callout == 1) {
    arguments_read_xmm(&registers);
  } else if (function->argument_count) {
    for (size_t i = 0; i < COUNT_OF(registers.xmm); i++)
      registers.xmm[i] = *(const uint64_t *)(thread->vector_state + XMM_OFFSET + i * XMM_BYTES);
  }
  timers_enter(timers_of(thread), function, depth, shadow_running(thread), &registers);
}

static void entered(Thread *thread, uint32_t function) { enter(thread, heap_pointer(function), shadow_watch(thread)); }

// A frame knows only the last node of a chain of tail calls, so the calls before that one get no path.
static void find_nodes(Thread *thread, SpanStack *open) {
  uint64_t deeper_frame = UINT64_MAX;
  for (uint32_t i = open->count; i-- > 0;) {
    Span *span = &open->spans[i];
    if (span->timeable->parent) continue;
    span->node = span->frame == deeper_frame ? 0 : shadow_node_at(thread, span->frame);
    deeper_frame = span->frame;
  }
  open->head = timers_of(thread)->head;
}

static void region_changed(Thread *thread, bool at_entry) {
  static unsigned changes;
  if (changes > MAX_REGION_CHANGES) return;
  if (changes++ == MAX_REGION_CHANGES) {
    process_warn(thread->process, RAW_GAP_TIMES,
                 "regions began and ended over %d times, after which times do not follow them", MAX_REGION_CHANGES);
    return;
  }
  Timers *timers = timers_of(thread);
  bool was_counted = ((ThreadTimes *)timers)->region != RAW_REGION_UNCOUNTED;
  // A call that starts the counting is entered again, so that it is one of the region's, with its arguments.
  Span call = at_entry && !was_counted ? timers_take_back(timers, thread->registers.rip) : (Span){0};
  // While counting goes on, open calls take their cost so far with them. Otherwise they end with the series.
  bool goes_on = was_counted && thread->region != RAW_REGION_UNCOUNTED;
  SpanStack open = goes_on ? timers_switch(timers, (SpanStack){0}) : timers->stack;
  for (uint32_t i = 0; !goes_on && i < open.count; i++) open.spans[i].cost = (RawCost){0};
  timers->stack = (SpanStack){0};
  uint64_t instructions = timers->instructions;  // a marker may have been counted since the pause
  timers_end_series(timers);
  begin_series(thread);
  if (goes_on) timers->instructions = instructions;
  calls_change_region(thread, at_entry);
  find_nodes(thread, &open);
  timers_switch(timers, open);
  if (call.timeable) enter(thread, call.timeable, call.frame);
}

static void left(Thread *thread, size_t depth) { timers_leave(timers_of(thread), depth); }

static void switched(Thread *thread, void **from, void **to) {
  SpanStack *kept = *to ? *to : memory_zeroed(1, sizeof *kept);
  *kept = timers_switch(timers_of(thread), *kept);
  *to = NULL;
  *from = kept;
}

static void dropped(void *kept) {
  free(((SpanStack *)kept)->spans);
  free(kept);
}

static void reach(Thread *thread, uint32_t timeable) {
  timers_reach(timers_of(thread), (const Timeable *)heap_pointer(timeable));
}

// Calls out only if the thread is not there already, as it is on every lap of a loop but the first. Keeps the flags.
static void emit_mark(Emitter *e, const CodeSpan *span, TargetAddress address) {
  const Timeable *timeable = timed_mark_at(span, address);
  if (!timeable) return;
  emit_spill(e, RCX);
  emit_load_32(e, RCX, at_gs(offsetof(Thread, mark)));
  emit_lea(e, RCX, at(RCX, -(int32_t)heap_reference(timeable)));
  CacheAddress is_there = emit_jrcxz(e);
  emit_callout(e, reach, heap_reference(timeable));
  emit_label(e, is_there);
  emit_unspill(e, RCX);
}

const Measure *times_measure(void) {
  static const Watcher watcher = {watches, entered, .left = left, switched, dropped};
  static Measure measure = {.thread_started = thread_started,
                            .region_changed = region_changed,
                            .thread_lost = free_timers,
                            .thread_forked = thread_forked,
                            .thread_ended = thread_ended,
                            .pause = pause_timers,
                            .resume = resume_timers};
  watchers_add(&watcher);
  if (run.plan.keeps_calls) clock_keep();
  if (run.plan.time_loops || run.plan.time_blocks) measure.emit_mark = emit_mark;
  if (run.plan.keeps_calls) host.calls_taken = &raw.header->calls_taken;
  host.max_calls = raw.header->plan.max_calls.value;
  host.max_calls_of_one = run.plan.trace ? UINT64_MAX : raw_max_calls_of_one(host.max_calls);
  return &measure;
}
