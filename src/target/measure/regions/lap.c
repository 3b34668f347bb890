// Moves threads into the lap's region and out of it.
#include "measure/regions/lap.h"

#include "engine/linux/user_memory.h"
#include "engine/steady/schedule/turns.h"
#include "measure/regions/places.h"
#include "raw/harness.h"

Timer lap_shared_timer;
static Map timers;        // by the id of a thread
static unsigned running;  // timers
static Region lap;        // its id is 0 while nothing is to be counted
static bool has_started;

Timer *lap_timer_of(const Thread *thread) {
  if (!map_get(&timers, thread->id)) map_put(&timers, thread->id, (uintptr_t)memory_zeroed(1, sizeof(Timer)));
  return map_get_pointer(&timers, thread->id);
}

void lap_set_timer(Thread *thread, Timer *timer, bool is_running) {
  running += (unsigned)is_running - timer->is_running;
  timer->is_running = is_running;
  for (Thread *each = NULL; (each = regions_next_covered(thread, true, each));) {
    const Timer *own = map_get_pointer(&timers, each->id);
    regions_move(thread, each, (own ? own->is_running : running) ? lap : (Region){0});
  }
}

void lap_set_timer_on_return(Thread *thread, Timer *timer, bool runs_then) {
  if (user_read(&timer->awaited, thread->registers.general[RSP], sizeof timer->awaited))
    places_add(timer->awaited, RAW_HOOK_RETURN);
  timer->runs_then = runs_then;
}

// A lap starts with a whole turn, so that where threads change does not depend on what came before.
static void reach_return(Thread *thread, Timer *timer) {
  if (!timer || timer->awaited != thread->registers.rip) return;
  timer->awaited = 0;
  lap_set_timer(thread, timer, timer->runs_then);
  if (!timer->is_running || has_started) return;
  has_started = true;
  if (thread->steady.runner && turns_holds(thread->steady.runner)) turns_begin(thread);
}

void lap_reach_return(Thread *thread) {
  reach_return(thread, map_get_pointer(&timers, thread->id));
  reach_return(thread, &lap_shared_timer);
}

void lap_begin(void) {
  if (lap.record) lap.record->entries = 0;
  lap = regions_new_named("");
  has_started = false;
}

void lap_add_laps(uint64_t count) {
  if (lap.record) lap.record->entries += count;
}

void lap_keep(void) { lap = (Region){0}; }

void lap_jump_clocks(Thread *thread, uint64_t span_ns) { thread->steady.cpu_offset_ns += span_ns; }
