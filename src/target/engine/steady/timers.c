// Answers the calls that set timers.
#include "engine/steady/timers.h"

#include <sys/param.h>
#include <sys/time.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/steady/clocks.h"
#include "engine/steady/notes.h"
#include "engine/steady/timer_list.h"

// Makes a call that sets a timer to fire after `span_ns`, or with 0 stops it.
static long set(Syscall *call, TimerKind kind, int id, uint64_t span_ns, uint64_t interval_ns) {
  timers_catch_up(call->thread);
  uint64_t now_ns = clocks_now(call->thread), real_ns = clocks_real_ns(CLOCK_MONOTONIC);
  long result = syscall_usual(call);
  if (result < 0) return result;
  if (span_ns) steady_note(RAW_VARIES_TIMERS);
  engine_lock();
  Timer *timer = timer_of(kind, id);
  *timer = (Timer){kind, id, timer->clock, span_ns ? real_ns + span_ns : 0, now_ns + span_ns, interval_ns};
  engine_unlock();
  return result;
}

long timers_alarm(Syscall *call) {
  return set(call, ALARM, 0, (uint64_t)(uint32_t)call->arguments[0] * NS_PER_SECOND, 0);
}

// Reads an itimerval or an itimerspec.
static bool read_setting(TargetAddress address, uint64_t unit_ns, uint64_t *span_ns, uint64_t *interval_ns) {
  int64_t parts[4];
  return user_read(parts, address, sizeof parts) && clocks_join(parts[0], parts[1], unit_ns, interval_ns) &&
         clocks_join(parts[2], parts[3], unit_ns, span_ns);
}

long timers_setitimer(Syscall *call) {
  uint64_t span_ns = 0, interval_ns = 0;
  read_setting(call->arguments[1], NS_PER_US, &span_ns, &interval_ns);
  return (int)call->arguments[0] == ITIMER_REAL ? set(call, ALARM, 0, span_ns, interval_ns) : syscall_usual(call);
}

long timers_create(Syscall *call) {
  int id;
  long result = syscall_usual(call);
  if (result != 0 || !user_read(&id, call->arguments[2], sizeof id)) return result;
  engine_lock();
  timer_of(POSIX_TIMER, id)->clock = (clockid_t)call->arguments[0];
  engine_unlock();
  return 0;
}

long timers_delete(Syscall *call) {
  timers_catch_up(call->thread);
  long result = syscall_usual(call);
  if (result != 0) return result;
  engine_lock();
  timer_remove(timer_of(POSIX_TIMER, (int)call->arguments[0]));
  engine_unlock();
  return 0;
}

// A descriptor may come from anywhere, but its clock is the date or the uptime, and those are decades apart.
static clockid_t clock_of(TimerKind kind, int id, uint64_t deadline_ns) {
  if (kind == TIMER_DESCRIPTOR) return deadline_ns / NS_PER_SECOND > INT32_MAX / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  engine_lock();
  clockid_t clock = timer_of(kind, id)->clock;
  engine_unlock();
  return clock;
}

// The kernel is given a span in the place of a deadline.
long timers_settime(Syscall *call) {
  TimerKind kind = call->number == SYS_timer_settime ? POSIX_TIMER : TIMER_DESCRIPTOR;
  int id = (int)call->arguments[0];
  uint64_t span_ns, interval_ns, now_ns = 0, original = call->arguments[2];
  if (!read_setting(original, 1, &span_ns, &interval_ns)) return syscall_usual(call);
  if (span_ns && (call->arguments[1] & TIMER_ABSTIME) &&
      clocks_read(call->thread, clock_of(kind, id, span_ns), &now_ns)) {
    span_ns = span_ns > now_ns ? span_ns - now_ns : 1;
    call->arguments[1] &= ~(uint64_t)TIMER_ABSTIME;
  }
  struct itimerspec setting = {clocks_split(interval_ns), clocks_split(span_ns)};
  call->arguments[2] = (uint64_t)&setting;
  long result = set(call, kind, id, span_ns, interval_ns);
  call->arguments[2] = original;
  return result;
}
