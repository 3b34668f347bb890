// One thread's timers. Its host says when timed functions are entered and left, and when census itself has the CPU.
//
// Time always goes to the innermost open span, and reaches the outer ones as spans close. Memory grows with what is
// timed and with the depth of calls, not with their number; only the calls that are kept take room each.
#pragma once

#include "raw/times.h"
#include "runtime/arguments.h"

// Something to time. Threads share it, and it outlives them.
typedef struct Timeable {
  TargetAddress address;
  uint32_t mapping;
  uint32_t timed;                   // RawTimed
  const struct Timeable *parent;    // of a loop or block: the function or loop that holds it
  const struct Timeable *function;  // that holds it, or itself
  const struct Timeable *first;     // of a function: the block or loop that it starts in, or NULL
  uint32_t depth;                   // how many parents it has
  uint32_t argument_count;
  const RawArgument *arguments;
} Timeable;

typedef struct Timers Timers;
typedef struct Timer Timer;

// A call, or a stay in one of its loops or blocks.
typedef struct {
  const Timeable *timeable;
  uint64_t frame;  // as given to timers_enter
  uint32_t node;
  uint32_t call_depth;
  RawCall *call;
  bool is_inherited;
  Timer *timer, *path_timer;  // while its stack runs
  RawCost cost;               // while it does not
} Span;

// The spans of one of the target's stacks. Once suspended, it belongs to no thread. A zeroed one is empty.
typedef struct {
  Span *spans;
  uint32_t count, capacity;
  uint32_t forks;           // TimerHost.forks, when it last ran
  const RawTimeHead *head;  // of the series in which it did
} SpanStack;

typedef struct {
  // None of these can fail. The first two return zeroed memory: the `items` of a new RawTimes, and private memory.
  void *(*new_items)(Timers *timers, size_t size);
  void *(*new_memory)(Timers *timers, size_t size);
  Span *(*resize_spans)(Timers *timers, Span *spans, size_t count);
  uint64_t *calls_taken;  // by the whole run; NULL if calls are not kept
  uint64_t max_calls;
  uint64_t max_calls_of_one;  // function, in one series
  uint32_t forks;             // a child adds one to this before it begins its series
} TimerHost;

typedef struct {
  uint8_t *next, *end;
  size_t last_size;
} TimerRoom;

enum { TIMER_ROOTS = 256 };

// Start with a zeroed one, set the host, and call timers_begin_series.
struct Timers {
  const TimerHost *host;
  SpanStack stack;  // the running one
  RawTimeHead *head;
  RawSpan *outermost, *innermost;  // the chain of spans is kept for reuse; the second is NULL if none is open
  uint64_t now, instructions, owed_ticks;
  Timer *all_timers, *free_timers, *roots[TIMER_ROOTS];
  TimerRoom items, memory;
};

// Starts anew, as after fork or in another region, without touching the earlier series. Open calls stay open.
void timers_begin_series(Timers *timers, uint64_t instructions);
// Before that: forgets the running call, and returns it, if it is of the function at this address. Else returns zeros.
Span timers_take_back(Timers *timers, TargetAddress function);
// Says that the thread has ended, at its last pause.
void timers_end_series(Timers *timers);

// The time from a pause to the next resumption is census's. So are `hidden_ticks` more, which it took to get here and
// back. `instructions` is how many the thread has run.
void timers_pause(Timers *timers, uint64_t reading, uint64_t hidden_ticks, uint64_t instructions);
static inline void timers_resume(Timers *timers) { timers->head->last_reading = raw_read_ticks(); }

// These need a pause.

// `frame` is any number that is greater for deeper calls, and the same for a tail call. `node` is the call's path, or
// 0. A call that is nested too deeply is not timed, and its time is its caller's.
void timers_enter(Timers *timers, const Timeable *function, uint64_t frame, uint32_t node,
                  const ArgumentRegisters *registers);
// Ends every call of that frame and of deeper ones.
void timers_leave(Timers *timers, uint64_t frame);
// The running call has come to a block or loop; or, given its function, is in none. Other functions' are ignored.
void timers_reach(Timers *timers, const Timeable *timeable);
// Runs another stack, and returns the one that ran, whose calls take no time until it is resumed.
SpanStack timers_switch(Timers *timers, SpanStack next);

// The innermost function, loop or block that is running, or NULL.
static inline const Timeable *timers_running(const Timers *timers) {
  return timers->stack.count ? timers->stack.spans[timers->stack.count - 1].timeable : NULL;
}
