// Which region each thread is in, and the events that change that. All of this needs the engine lock.
//
// An event only changes states. A thread's counts follow when it settles, which it must do before it runs on.
#pragma once

#include "base/vector.h"
#include "engine/process.h"
#include "raw/regions.h"

typedef enum {
  PHASE_UNMARKED,  // in a run without triggers, before any start or stop
  PHASE_ON,
  PHASE_OFF,
} Phase;

typedef enum { CALL_NONE, CALL_OPEN, CALL_INHERITED } Call;

typedef struct {
  uint32_t id;
  RawRegion *record;  // NULL if it has none, or that was made before exec
} Region;

// A call of an --only-in function whose stack the thread has left.
typedef struct {
  TargetAddress low, return_rsp, return_address;
} LeftCall;

// With plan.stand_in: a call of a function that has actions.
typedef struct {
  TargetAddress function, return_rsp, return_address;
  uint32_t actions;  // RawAction bits; none inside another call of the function
} OpenCall;

// In Thread.region_words.
typedef struct {
  // The first word survives exec.
  uint32_t carried_region;
  uint8_t phase;  // Phase
  uint8_t call;   // Call
  // Valgrind's two switches. With instrumentation on, collection is on exactly when the thread is counted, and a change
  // of instrumentation resets it.
  bool is_uninstrumented;
  bool is_toggled;  // collection is not as it was at the start

  // For inserted code.
  TargetAddress return_rsp;  // with which the open call returns, or 0
  TargetAddress rsp_before_switch;
  uint32_t armed;      // the function triggers that would change something
  uint32_t passing;    // the function at rip has had its event
  uint32_t stack_due;  // a load of rsp has left the open call, or come back to one
  uint32_t innermost;  // the low half of the function of the last open call

  bool was_on;
  bool is_stopping;       // the client request at rip is one that stops
  uint64_t first_clock;   // Thread.clock when it began
  uint64_t relative_due;  // when the present phase ends by icount:+N
  uint64_t next_count;    // the triggers at lower counts are past
  TargetAddress return_address;
  Region base;        // what it is in, outside named regions
  uint32_t last_end;  // the id of the last RawRegionEnd that covered it
  uint32_t too_deep;  // named regions that are open beyond the limit, or inside a benchmark
  VECTOR(struct Name *) named;
  VECTOR(LeftCall) left_calls;
  VECTOR(OpenCall) open_calls;
} RegionState;

static inline RegionState *region_state(Thread *thread) { return (RegionState *)thread->region_words; }

// Valgrind's rules then replace the triggers: see stand_in.h.
static inline bool stands_in(void) { return run.plan.stand_in.tool; }

// A private copy of the header's.
extern RawTriggers triggers;
void regions_read_triggers(void);
bool regions_have_trigger(RawTriggerKind kind, RawTriggerRole role);
// Notes that a trigger has done its work.
void regions_fire(const RawTrigger *trigger);
// The same for the trigger with this value. Returns false if there is none.
bool regions_fire_matching(RawTriggerKind kind, RawTriggerRole role, uint64_t value);
// NOLINTBEGIN(bugprone-macro-parentheses): `trigger` is being declared
#define EACH_TRIGGER(trigger) \
  for (const RawTrigger *trigger = triggers.all; (trigger) < triggers.all + triggers.count; (trigger)++)
// NOLINTEND(bugprone-macro-parentheses)

void regions_begin_thread(Thread *thread);
void regions_inherit(Thread *child, Thread *parent);
// The thread is a child of fork, or has just been made.
void regions_become_child(Thread *thread);
void regions_end_thread(Thread *thread);

// With `whole_process`, these act on every thread of it.
void regions_start(Thread *thread, bool whole_process);
void regions_stop(Thread *thread, bool whole_process);
void regions_end(Thread *thread, bool whole_process, RawRegionFate fate, const char *name);
// The same, with the fate and the cause that `end` has.
void regions_end_as(Thread *thread, bool whole_process, const RawRegionEnd *end, const char *name);

// The threads that an event acts on, in turn: pass NULL for the first.
Thread *regions_next_covered(Thread *thread, bool whole_process, Thread *previous);
// The state of `changed`, which may be another thread, has.
void regions_tell(Thread *thread, Thread *changed);

// Valgrind's requests. Instrumentation is the whole process's.
void regions_instrument(Thread *thread, bool is_on);
void regions_toggle(Thread *thread, bool whole_process);
// Whether a toggle would turn collection off.
bool regions_collects(Thread *thread);
// Whether --only-in is the only kind of trigger that turns collection on and off, as callgrind's --toggle-collect does.
bool regions_calls_toggle(void);

// For a caller that decides by itself. A region whose id is 0 turns counting off.
Region regions_new_named(const char *name);
void regions_move(Thread *thread, Thread *moved, Region region);

void regions_push(Thread *thread, const char *name);
void regions_pop(Thread *thread);
void regions_count_entry(Thread *thread);

// The id of the region that the thread should count into.
uint32_t regions_current(Thread *thread);
// Whether threads can be expected to come back to that often.
bool regions_current_recurs(Thread *thread);
