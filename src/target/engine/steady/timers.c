// Answers the calls that set timers.
#include "engine/steady/timers.h"

#include <sys/param.h>
#include <sys/time.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/steady/clocks.h"
#include "engine/steady/notes.h"
#include "engine/steady/schedule/firing.h"
#include "engine/steady/schedule/turns.h"
#include "engine/steady/timer_list.h"

typedef struct {
  uint64_t span_ns, interval_ns;  // a span of 0 stops the timer
} Setting;

static uint64_t unit_ns_of(TimerKind kind) { return kind == ALARM ? NS_PER_US : 1; }

// An itimerval or an itimerspec.
static bool read_setting(TargetAddress address, TimerKind kind, Setting *setting) {
  int64_t parts[4];
  return user_read(parts, address, sizeof parts) &&
         clocks_join(parts[0], parts[1], unit_ns_of(kind), &setting->interval_ns) &&
         clocks_join(parts[2], parts[3], unit_ns_of(kind), &setting->span_ns);
}

// The kernel has answered for a timer that is not set. Puts that right, if the engine holds it.
static void write_held(TargetAddress address, TimerKind kind, Setting held) {
  if (!address || !held.span_ns) return;
  struct timespec parts[] = {clocks_split(held.interval_ns), clocks_split(MAX(held.span_ns, unit_ns_of(kind)))};
  for (size_t i = 0; i < 2; i++) parts[i].tv_nsec /= (long)unit_ns_of(kind);
  user_write(address, parts, sizeof parts);
}

static Setting held_setting(Thread *thread, TimerKind kind, int id) {
  Setting held = {0};
  uint64_t now_ns = clocks_now(thread);
  engine_lock();
  VECTOR_EACH(timer, &timers) {
    if (timer->kind == kind && timer->id == id && timer->is_held && !thread->process->shares_memory)
      held = (Setting){MAX(timer->due_ns, now_ns + 1) - now_ns, timer->interval_ns};
  }
  engine_unlock();
  return held;
}

// Whether the schedule is to fire the timer. Those that count CPU time stay the kernel's.
static bool will_hold(Thread *thread, TimerKind kind, int id, Setting setting) {
  if (!setting.span_ns || thread->process->shares_memory) return false;
  engine_lock();
  clockid_t clock = kind == POSIX_TIMER ? timer_of(kind, id)->clock : CLOCK_MONOTONIC;
  engine_unlock();
  return clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID && turns_start(thread);
}

// Makes a call that sets a timer. `argument` is the one with its new setting.
static long set(Syscall *call, TimerKind kind, int id, Setting setting, int argument) {
  static const int64_t UNSET[4];
  Thread *thread = call->thread;
  timers_catch_up(thread);
  Syscall changed = *call;
  bool holds = will_hold(thread, kind, id, setting);
  if (holds) changed.arguments[argument] = call->number == SYS_alarm ? 0 : (uint64_t)UNSET;
  Setting old = held_setting(thread, kind, id);
  uint64_t now_ns = clocks_now(thread), real_ns = clocks_real_ns(CLOCK_MONOTONIC);
  long result = syscall_usual(&changed);
  call->made = changed.made;
  if (result < 0) return result;
  if (setting.span_ns && !holds) steady_note(RAW_VARIES_TIMERS);
  if (thread->process->shares_memory) return result;  // the list is its parent's
  engine_lock();
  Timer *timer = timer_of(kind, id);
  *timer = (Timer){kind,
                   id,
                   timer->clock,
                   setting.span_ns && !holds ? real_ns + setting.span_ns : 0,
                   now_ns + setting.span_ns,
                   setting.interval_ns,
                   .is_held = holds};
  if (thread->steady.runner) firing_plan(thread);
  engine_unlock();
  if (call->number != SYS_alarm) write_held(call->arguments[argument + 1], kind, old);
  if (call->number != SYS_alarm || !old.span_ns) return result;
  return (long)MAX((old.span_ns + NS_PER_SECOND / 2) / NS_PER_SECOND, 1);
}

long timers_alarm(Syscall *call) {
  return set(call, ALARM, 0, (Setting){(uint64_t)(uint32_t)call->arguments[0] * NS_PER_SECOND, 0}, 0);
}

long timers_setitimer(Syscall *call) {
  Setting setting = {0};
  bool is_valid = !call->arguments[1] || read_setting(call->arguments[1], ALARM, &setting);
  return is_valid && (int)call->arguments[0] == ITIMER_REAL ? set(call, ALARM, 0, setting, 1) : syscall_usual(call);
}

long timers_gettime(Syscall *call) {
  TimerKind kind = call->number == SYS_getitimer       ? ALARM
                   : call->number == SYS_timer_gettime ? POSIX_TIMER
                                                       : TIMER_DESCRIPTOR;
  long result = syscall_usual(call);  // ITIMER_REAL is 0, like the alarm's id
  if (result == 0) write_held(call->arguments[1], kind, held_setting(call->thread, kind, (int)call->arguments[0]));
  return result;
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

long timers_getoverrun(Syscall *call) {
  long result = syscall_usual(call);
  if (result != 0) return result;
  engine_lock();
  result = timer_of(POSIX_TIMER, (int)call->arguments[0])->overruns;
  engine_unlock();
  return result;
}

long timers_delete(Syscall *call) {
  timers_catch_up(call->thread);
  long result = syscall_usual(call);
  if (result != 0) return result;
  engine_lock();
  timer_remove(timer_of(POSIX_TIMER, (int)call->arguments[0]));
  if (call->thread->steady.runner) firing_plan(call->thread);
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
  uint64_t now_ns = 0, original = call->arguments[2];
  Setting setting;
  if (!read_setting(original, kind, &setting)) return syscall_usual(call);
  if (setting.span_ns && (call->arguments[1] & TIMER_ABSTIME) &&
      clocks_read(call->thread, clock_of(kind, id, setting.span_ns), &now_ns)) {
    setting.span_ns = setting.span_ns > now_ns ? setting.span_ns - now_ns : 1;
    call->arguments[1] &= ~(uint64_t)TIMER_ABSTIME;
  }
  struct itimerspec relative = {clocks_split(setting.interval_ns), clocks_split(setting.span_ns)};
  call->arguments[2] = (uint64_t)&relative;
  long result = set(call, kind, id, setting, 2);
  call->arguments[2] = original;
  return result;
}
