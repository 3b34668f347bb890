// The timers that the program has set. Once one has fired, the program's clocks say that it was due.
#pragma once

#include <signal.h>
#include <time.h>

#include "base/vector.h"
#include "engine/thread.h"

typedef enum { ALARM, POSIX_TIMER, TIMER_DESCRIPTOR } TimerKind;

typedef struct {
  TimerKind kind;
  int id;
  clockid_t clock;       // of a POSIX timer
  uint64_t real_due_ns;  // or 0 if it is not set in the kernel
  uint64_t due_ns, interval_ns;
  bool is_held;          // see schedule/firing.h
  uint64_t lent_due_ns;  // its due_ns when it was lent, or 0
  uint64_t expiries;     // while it was held, since its signal was last taken
  int overruns;          // at that time
} Timer;

typedef VECTOR(Timer) Timers;
extern Timers timers;

// Finds or adds one. Both need the engine lock.
Timer *timer_of(TimerKind kind, int id);
void timer_remove(Timer *timer);

// Moves the thread's time on to that of the latest timer that has fired.
void timers_catch_up(Thread *thread);
// For a signal that the program takes. The kernel sees no overruns of a timer that is held.
void timers_add_overruns(siginfo_t *info);
// In a child of fork, with the engine lock.
void timers_forget_uninherited(void);
