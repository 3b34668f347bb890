// Makes regions, and moves threads between them.
#include "measure/regions/state.h"

#include <assert.h>
#include <sched.h>
#include <string.h>

#include "base/map.h"
#include "engine/cache/flush.h"

static_assert(sizeof(RegionState) <= REGION_WORDS * sizeof(uint64_t), "RegionState must fit in the thread");

enum { MAX_NESTING = 1000 };

typedef struct Name {
  Region region;  // the latest
  char text[];
} Name;

RawTriggers triggers;
static uint32_t kinds_by_role[RAW_ROLE_COUNT];
static Map names;  // by hash, or the next free key after it
static Region overflow;
// With plan.bench: the benchmark that the first thread is in, or NULL. Threads that are in none work for it.
static Name *shared_benchmark;

void regions_read_triggers(void) {
  triggers.count = raw.header->triggers.count <= RAW_MAX_TRIGGERS ? raw.header->triggers.count : 0;
  memcpy(triggers.all, raw.header->triggers.all, triggers.count * sizeof *triggers.all);
  EACH_TRIGGER(trigger) kinds_by_role[trigger->role % RAW_ROLE_COUNT] |= 1U << trigger->kind % 32;
}

bool regions_have_trigger(RawTriggerKind kind, RawTriggerRole role) { return kinds_by_role[role] >> kind & 1; }

void regions_fire(const RawTrigger *trigger) {
  uint8_t *fired = &raw.header->triggers.all[trigger - triggers.all].fired;
  if (!*fired) *fired = true;
}

bool regions_fire_matching(RawTriggerKind kind, RawTriggerRole role, uint64_t value) {
  bool found = false;
  EACH_TRIGGER(trigger) {
    if (trigger->kind != kind || trigger->role != role || trigger->value != value) continue;
    regions_fire(trigger);
    found = true;
  }
  return found;
}

static Region record_region(RawRegionKind kind, const char *name) {
  size_t size = sizeof(RawRegion) + strlen(name) + 1;
  RawRegion *record = raw_writer_reserve(&raw, RAW_REGION, size);
  uint32_t id = record->id = raw_writer_new_id(&raw);
  record->kind = kind;
  memcpy(record->name, name, strlen(name) + 1);
  raw_writer_publish(&raw, &record->record, size);
  return (Region){id, record};
}

static bool take_one(uint32_t *taken) {
  return __atomic_load_n(taken, __ATOMIC_RELAXED) <= RAW_MAX_REGIONS &&
         __atomic_add_fetch(taken, 1, __ATOMIC_RELAXED) <= RAW_MAX_REGIONS;
}

static Region new_region(RawRegionKind kind, const char *name) {
  if (kind == RAW_REGION_UNMARKED || take_one(&raw.header->triggers.regions_taken)) return record_region(kind, name);
  if (!overflow.id) overflow = record_region(RAW_REGION_NAMED, "later regions");
  return overflow;
}

static void count_entry(Region region) {
  if (region.record) __atomic_add_fetch(&region.record->entries, 1, __ATOMIC_RELAXED);
}

static bool has_only_in(void) { return kinds_by_role[RAW_ROLE_ONLY_IN]; }

static Region new_numbered(void) {
  Region region = new_region(RAW_REGION_NUMBERED, "");
  if (!has_only_in()) count_entry(region);
  return region;
}

// The kinds of the triggers that --start-at names, as bits.
static uint32_t awaited_kinds(void) {
  uint32_t kinds = 0;
  EACH_TRIGGER(trigger)
  kinds |= (uint32_t)(trigger->role == RAW_ROLE_START && (!trigger->implied || trigger->kind == RAW_TRIGGER_HARNESS))
           << trigger->kind % 32;
  return kinds;
}

bool regions_calls_toggle(void) {
  return has_only_in() &&
         !((kinds_by_role[RAW_ROLE_START] | kinds_by_role[RAW_ROLE_STOP]) & ~(1U << RAW_TRIGGER_MARKER));
}

static void turn_on(RegionState *state, Region region) {
  state->phase = PHASE_ON;
  state->base = region;
  state->is_uninstrumented = state->is_toggled = false;
}

static void turn_off(RegionState *state) {
  state->phase = PHASE_OFF;
  state->base = (Region){.id = RAW_REGION_STOPPED};
  state->is_toggled = false;
}

void regions_begin_thread(Thread *thread) {
  RegionState *state = region_state(thread);
  if (stands_in()) {  // exec starts Valgrind afresh
    *state = (RegionState){.phase = PHASE_ON, .is_uninstrumented = !run.plan.stand_in.instruments_at_start};
    state->base = new_numbered();
    return;
  }
  state->base.id = state->carried_region;
  if (state->call) state->call = CALL_INHERITED;
  if (state->phase != PHASE_UNMARKED || !triggers.count) return;
  state->phase = awaited_kinds() ? PHASE_OFF : PHASE_ON;
  state->is_uninstrumented = awaited_kinds() >> RAW_TRIGGER_MARKER & 1;
  if (state->phase == PHASE_ON) state->base = new_numbered();
}

static bool shares_benchmarks(const Thread *thread) { return run.plan.bench && !(thread->clone_flags & CLONE_THREAD); }

void regions_inherit(Thread *child, Thread *parent) {
  RegionState *state = region_state(child), *from = region_state(parent);
  *state = (RegionState){.phase = from->phase, .call = from->call, .base = from->base, .last_end = from->last_end};
  state->is_uninstrumented = from->is_uninstrumented;
  if (!shares_benchmarks(parent) || shares_benchmarks(child)) {
    VECTOR_EACH(name, &from->named) VECTOR_PUSH(&state->named, *name);
    state->too_deep = from->too_deep;
  }
  if (!from->is_toggled) return;
  // As under callgrind, one thread's toggle does not pass to the threads that it makes.
  if (!(child->clone_flags & CLONE_THREAD) || run.plan.all_threads || stands_in())
    state->is_toggled = true;
  else if (regions_calls_toggle())
    return;
  else if (from->phase == PHASE_ON)
    turn_off(state);
  else
    turn_on(state, new_numbered());
}

void regions_become_child(Thread *thread) {
  RegionState *state = region_state(thread);
  if (state->call) state->call = CALL_INHERITED;
  state->return_rsp = state->left_calls.count = 0;
}

void regions_end_thread(Thread *thread) {
  VECTOR_FREE(&region_state(thread)->named);
  VECTOR_FREE(&region_state(thread)->left_calls);
  VECTOR_FREE(&region_state(thread)->open_calls);
}

Thread *regions_next_covered(Thread *thread, bool whole_process, Thread *previous) {
  if (!whole_process) return previous ? NULL : thread;
  Thread *next = previous ? previous->next : thread_first();
  while (next && next->process != thread->process) next = next->next;
  return next;
}

// Another thread settles when it next catches up with the cache. Only a flush makes one that is running do so.
void regions_tell(Thread *thread, Thread *changed) {
  if (changed == thread) return;
  cache_new_generation();
  if (__atomic_load_n(&changed->in_cache, __ATOMIC_SEQ_CST)) cache_request_flush();
}

// Returns its id, or 0 past the limit.
static uint32_t record_end(Thread *thread, bool whole_process, const RawRegionEnd *end, const char *name) {
  if (!take_one(&raw.header->triggers.ends_taken)) return 0;
  size_t size = sizeof(RawRegionEnd) + strlen(name) + 1;
  RawRegionEnd *record = raw_writer_reserve(&raw, RAW_REGION_END, size);
  uint32_t id = record->id = raw_writer_new_id(&raw);
  record->fate = end->fate;
  record->action = end->action;
  record->function = end->function;
  record->covers = whole_process ? thread->process->id : thread->id;
  memcpy(record->name, name, strlen(name) + 1);
  raw_writer_publish(&raw, &record->record, size);
  return id;
}

static void start_covered(Thread *thread, bool whole_process, bool spares_toggled) {
  if (region_state(thread)->phase == PHASE_UNMARKED)
    record_end(thread, whole_process, &(RawRegionEnd){.fate = RAW_END_SET_ASIDE}, "");
  Region region = {0};
  for (Thread *each = NULL; (each = regions_next_covered(thread, whole_process, each));) {
    RegionState *state = region_state(each);
    if (state->phase == PHASE_ON || (spares_toggled && state->is_toggled)) continue;
    if (!region.id) region = new_numbered();
    turn_on(state, region);
    regions_tell(thread, each);
  }
}

void regions_start(Thread *thread, bool whole_process) { start_covered(thread, whole_process, false); }

void regions_stop(Thread *thread, bool whole_process) {
  for (Thread *each = NULL; (each = regions_next_covered(thread, whole_process, each));) {
    if (region_state(each)->phase == PHASE_OFF) continue;
    turn_off(region_state(each));
    regions_tell(thread, each);
  }
}

void regions_instrument(Thread *thread, bool is_on) {
  for (Thread *each = NULL; (each = regions_next_covered(thread, true, each));) {
    region_state(each)->is_uninstrumented = !is_on;
    region_state(each)->is_toggled &= is_on;
  }
  if (!is_on)
    regions_stop(thread, true);
  else if (!(awaited_kinds() >> RAW_TRIGGER_TOGGLE & 1))
    start_covered(thread, true, true);
}

static bool is_in_counted_call(const RegionState *state) {
  return !has_only_in() || (state->call != CALL_NONE) != (state->is_toggled && regions_calls_toggle());
}

static bool stand_in_collects(const RegionState *state) {
  return state->is_toggled != run.plan.stand_in.collects_at_start;
}

bool regions_collects(Thread *thread) {
  const RegionState *state = region_state(thread);
  if (stands_in()) return stand_in_collects(state);
  return state->phase == PHASE_ON && (!regions_calls_toggle() || is_in_counted_call(state));
}

void regions_toggle(Thread *thread, bool whole_process) {
  bool was_toggled = region_state(thread)->is_toggled;
  if (!regions_calls_toggle()) (regions_collects(thread) ? regions_stop : regions_start)(thread, whole_process);
  for (Thread *each = NULL; (each = regions_next_covered(thread, whole_process, each));) {
    region_state(each)->is_toggled = !was_toggled;
    regions_tell(thread, each);
  }
}

void regions_end(Thread *thread, bool whole_process, RawRegionFate fate, const char *name) {
  regions_end_as(thread, whole_process, &(RawRegionEnd){.fate = fate}, name);
}

void regions_end_as(Thread *thread, bool whole_process, const RawRegionEnd *end, const char *name) {
  uint32_t id = record_end(thread, whole_process, end, name);
  Region next[PHASE_OFF] = {0};
  for (Thread *each = NULL; id && (each = regions_next_covered(thread, whole_process, each));) {
    RegionState *state = region_state(each);
    state->last_end = id;
    regions_tell(thread, each);
    if (state->phase == PHASE_OFF) continue;
    if (!next[state->phase].id)
      next[state->phase] = state->phase == PHASE_ON ? new_numbered() : new_region(RAW_REGION_UNMARKED, "");
    state->base = next[state->phase];
  }
}

Region regions_new_named(const char *name) { return record_region(RAW_REGION_NAMED, name); }

void regions_move(Thread *thread, Thread *moved, Region region) {
  RegionState *state = region_state(moved);
  if ((state->phase == PHASE_ON ? state->base.id : 0) == region.id) return;
  if (region.id)
    turn_on(state, region);
  else
    turn_off(state);
  regions_tell(thread, moved);
}

static Name *intern(const char *text) {
  static Name past_limit;
  size_t size = strlen(text) + 1;
  uint64_t key = hash_bytes(text, size);
  for (Name *name; (name = map_get_pointer(&names, key)); key++)
    if (strcmp(name->text, text) == 0) return name;
  if (names.count > RAW_MAX_REGIONS) return &past_limit;
  Name *name = heap_private(1, sizeof *name + size);
  memcpy(name->text, text, size);
  map_put(&names, key, (uintptr_t)name);
  return name;
}

static bool is_counting(const RegionState *state) {
  if (!triggers.count) return true;
  if (stands_in()) return !state->is_uninstrumented && stand_in_collects(state);
  bool is_on =
      state->phase == PHASE_ON || (state->named.count && regions_have_trigger(RAW_TRIGGER_MARKER, RAW_ROLE_START));
  return is_on && is_in_counted_call(state);
}

static Region current(RegionState *state) {
  if (!is_counting(state)) return (Region){.id = RAW_REGION_UNCOUNTED};
  Name *name = state->named.count ? state->named.items[state->named.count - 1] : shared_benchmark;
  if (!name) return state->base;
  if (name->region.id <= state->last_end) name->region = new_region(RAW_REGION_NAMED, name->text);
  return name->region;
}

void regions_count_entry(Thread *thread) { count_entry(current(region_state(thread))); }

static void warn_once(const Thread *thread, bool *warned, const char *text) {
  if (!*warned) process_warn(thread->process, RAW_GAP_NONE, "%s", text);
  *warned = true;
}

static void share_benchmark(Thread *thread) {
  const RegionState *state = region_state(thread);
  if (!shares_benchmarks(thread)) return;
  shared_benchmark = state->named.count ? state->named.items[0] : NULL;
  for (Thread *each = NULL; (each = regions_next_covered(thread, true, each));) regions_tell(thread, each);
}

void regions_push(Thread *thread, const char *name) {
  static bool warned;
  RegionState *state = region_state(thread);
  // A benchmark keeps the costs of the regions inside it, or it could enter them more often for nothing.
  if (run.plan.bench && state->named.count) {
    state->too_deep++;
    return;
  }
  if (state->named.count == MAX_NESTING) {
    warn_once(thread, &warned, "named regions nest over 1,000 deep, so deeper ones are ignored; is an end missing?");
    state->too_deep++;
    return;
  }
  VECTOR_PUSH(&state->named, intern(name));
  share_benchmark(thread);
  regions_fire_matching(RAW_TRIGGER_MARKER, RAW_ROLE_START, 0);
  regions_count_entry(thread);
}

void regions_pop(Thread *thread) {
  static bool warned;
  RegionState *state = region_state(thread);
  regions_fire_matching(RAW_TRIGGER_MARKER, RAW_ROLE_STOP, 0);
  if (state->too_deep) {
    state->too_deep--;
  } else if (state->named.count) {
    state->named.count--;
    share_benchmark(thread);
  } else {
    warn_once(thread, &warned, "CENSUS_REGION_END ran in a thread that was in no named region, and was ignored");
  }
}

uint32_t regions_current(Thread *thread) {
  RegionState *state = region_state(thread);
  uint32_t id = current(state).id;
  state->carried_region = id == RAW_REGION_UNCOUNTED ? state->base.id : id;
  return id;
}

bool regions_current_recurs(Thread *thread) {
  const RegionState *state = region_state(thread);
  return stands_in() || state->named.count || shared_benchmark || state->call ||
         (state->base.record && state->base.record->kind == RAW_REGION_NAMED);
}
