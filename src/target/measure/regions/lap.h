// The lap that is being counted, and the timers that say when. A thread that has no timer of its own, such as a worker
// of a pool, is counted while any timer runs. All of this needs the engine lock.
#pragma once

#include "engine/thread.h"

typedef struct {
  bool is_running;
  TargetAddress awaited;  // the return address of the harness's function that is under way; or 0
  bool runs_then;
} Timer;

// For code that moves between threads.
extern Timer lap_shared_timer;
// From here on the thread has one.
Timer *lap_timer_of(const Thread *thread);

void lap_set_timer(Thread *thread, Timer *timer, bool is_running);
// For a thread at a function's entry.
void lap_set_timer_on_return(Thread *thread, Timer *timer, bool runs_then);
// For a thread at a RAW_HOOK_RETURN.
void lap_reach_return(Thread *thread);

// Voids what was counted so far.
void lap_begin(void);
void lap_add_laps(uint64_t count);
// Keeps that, and counts no more.
void lap_keep(void);

void lap_jump_clocks(Thread *thread, uint64_t span_ns);
