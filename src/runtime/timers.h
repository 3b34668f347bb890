// One thread's timers. Its host says when timed functions are entered and left, and when census itself has the CPU.
//
// Time always goes to the innermost open span, and reaches the outer ones as spans end. So a stack that is switched
// away from simply stops getting any. Memory grows with what is timed and with the depth of calls, not with their
// number; only the calls that are kept take room each.
#pragma once

#include "raw/times.h"
#include "runtime/arguments.h"

// Something to time. Threads share it, and it outlives them.
typedef struct Subject {
  TargetAddress address;
  uint32_t mapping;
  uint32_t timed;                  // RawTimed
  const struct Subject *parent;    // of a loop or block: the function or loop that holds it
  const struct Subject *function;  // that holds it, or itself
  uint32_t depth;                  // how many parents it has
  uint32_t argument_count;
  const RawArgument *arguments;
} Subject;

typedef struct Timers Timers;
typedef struct Timer Timer;
typedef struct Span Span;

typedef struct {
  // Both return zeroed memory and cannot fail. The first is the `items` of a new RawTimes; the second is private.
  void *(*new_items)(Timers *timers, size_t size);
  void *(*new_memory)(Timers *timers, size_t size);
  uint64_t *calls_taken;  // by the whole run; NULL if calls are not kept
  uint64_t max_calls;
  uint64_t max_calls_of_one;  // function, in one series
} TimerHost;

typedef struct {
  uint8_t *next, *end;
  size_t last_size;
} TimerRoom;

enum { TIMER_ROOTS = 256 };

// Start with a zeroed one, set the host, and call timers_begin_series. The rest is private.
struct Timers {
  const TimerHost *host;
  RawTimeHead *head;
  Span *call;  // the innermost on the running stack
  uint64_t now, instructions, owed_ticks;
  Span *all_spans, *free_spans;
  uint32_t span_count;
  Timer *all_timers, *free_timers, *roots[TIMER_ROOTS];
  TimerRoom items, memory;
};

// Starts anew, as after fork or in another region, without touching the earlier series. Open calls stay open.
void timers_begin_series(Timers *timers);
void timers_end_series(Timers *timers);

// The time from a pause to the next resumption is census's. So are `hidden_ticks` more, which it took to get here and
// back. `instructions` is how many the thread has run.
void timers_pause(Timers *timers, uint64_t reading, uint64_t hidden_ticks, uint64_t instructions);
static inline void timers_resume(Timers *timers) { timers->head->last_reading = raw_read_ticks(); }

// These need a pause.

// `node` is the call's path, or 0. Returns NULL if calls are nested too deeply, and then its time is its caller's.
Span *timers_enter(Timers *timers, const Subject *function, uint32_t node, const ArgumentRegisters *registers);
// The calls inside it must have been left. It need not be on the running stack.
void timers_leave(Timers *timers, Span *call);
// Another stack runs from now on, with this innermost call, or with none.
void timers_switch(Timers *timers, Span *call);
// The running call has come to a block or loop; or, given its function, is in none. Other functions' are ignored.
void timers_reach(Timers *timers, const Subject *subject);

// The innermost function, loop or block that is running, or NULL.
const Subject *timers_running(const Timers *timers);
