// Keeps each timer's next expiry by both clocks, the kernel's and the program's.
#include "engine/steady/timer_list.h"

#include <limits.h>
#include <sys/param.h>

#include "engine/lock.h"
#include "engine/steady/thread_time.h"

Timers timers;

Timer *timer_of(TimerKind kind, int id) {
  VECTOR_EACH(timer, &timers) {
    if (timer->kind == kind && timer->id == id) return timer;
  }
  VECTOR_PUSH(&timers, (Timer){.kind = kind, .id = id});
  return &timers.items[timers.count - 1];
}

void timer_remove(Timer *timer) { *timer = timers.items[--timers.count]; }

void timers_catch_up(Thread *thread) {
  if (!__atomic_load_n(&timers.count, __ATOMIC_RELAXED)) return;
  uint64_t real_ns = clocks_real_ns(CLOCK_MONOTONIC);
  engine_lock();
  VECTOR_EACH(timer, &timers) {
    if (!timer->real_due_ns || timer->real_due_ns > real_ns) continue;
    uint64_t missed_ns = timer->interval_ns ? ALIGN_DOWN(real_ns - timer->real_due_ns, timer->interval_ns) : 0;
    clocks_reach(thread, timer->due_ns + missed_ns);
    timer->due_ns += missed_ns + timer->interval_ns;
    timer->real_due_ns = timer->interval_ns ? timer->real_due_ns + missed_ns + timer->interval_ns : 0;
  }
  engine_unlock();
}

void timers_add_overruns(siginfo_t *info) {
  if (info->si_code != SI_TIMER || !__atomic_load_n(&timers.count, __ATOMIC_RELAXED)) return;
  engine_lock();
  VECTOR_EACH(timer, &timers) {
    if (timer->kind != POSIX_TIMER || timer->id != info->si_timerid) continue;
    timer->overruns = (int)MIN(MAX(timer->expiries, 1) - 1, INT_MAX);
    timer->expiries = 0;
    if (timer->overruns) info->si_overrun = timer->overruns;
  }
  engine_unlock();
}

void timers_forget_uninherited(void) {
  VECTOR_EACH(timer, &timers) {
    if (timer->kind != TIMER_DESCRIPTOR) timer->real_due_ns = 0;
    timer->is_held = false;
    timer->lent_due_ns = 0;
  }
}
