// The kernel still sends each signal, so its details and its choice of thread are the usual ones.
#include "engine/steady/schedule/firing.h"

#include <linux/close_range.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#include "base/kernel.h"
#include "engine/lock.h"
#include "engine/steady/clocks.h"
#include "engine/steady/notes.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/schedule/order.h"
#include "engine/steady/timer_list.h"

enum { MAX_LOOKS = 1000000, DESCRIPTOR_PATIENCE_MS = 1000, SET_TICKS = _IOW('T', 0, uint64_t) };

static struct timeval microseconds_above(uint64_t ns) {
  struct timespec time = clocks_split(ns + NS_PER_US - 1);
  return (struct timeval){time.tv_sec, time.tv_nsec / NS_PER_US};
}

static bool set_in_kernel(const Timer *timer, uint64_t span_ns, uint64_t interval_ns) {
  struct itimerval coarse = {microseconds_above(interval_ns), microseconds_above(span_ns)};
  struct itimerspec fine = {clocks_split(interval_ns), clocks_split(span_ns)};
  if (timer->kind == ALARM) return KERNEL(SYS_setitimer, ITIMER_REAL, &coarse, 0) == 0;
  return KERNEL(timer->kind == POSIX_TIMER ? SYS_timer_settime : SYS_timerfd_settime, timer->id, 0, &fine, 0) == 0;
}

static bool is_set_in_kernel(const Timer *timer) {
  int64_t parts[4] = {0};
  KERNEL(timer->kind == ALARM ? SYS_getitimer : SYS_timer_gettime, timer->kind == ALARM ? ITIMER_REAL : timer->id,
         parts);
  return parts[2] || parts[3];
}

static bool has_unread(const Timer *timer) {
  return timer->kind == TIMER_DESCRIPTOR && KERNEL(SYS_poll, &((struct pollfd){timer->id, POLLIN, 0}), 1, 0) == 1;
}

// Setting it would lose the expiries that have not been read.
static void fire_descriptor(const Timer *timer, uint64_t expiries) {
  struct pollfd readable = {timer->id, POLLIN, 0};
  uint64_t unread = 0;
  if (KERNEL(SYS_timerfd_gettime, timer->id, &(struct itimerspec){0}) != 0) return;
  if (has_unread(timer)) KERNEL(SYS_read, timer->id, &unread, sizeof unread);
  expiries += unread;
  if (KERNEL(SYS_ioctl, timer->id, SET_TICKS, &expiries) != 0 && set_in_kernel(timer, 1, 0))
    while (KERNEL(SYS_poll, &readable, 1, DESCRIPTOR_PATIENCE_MS) == -EINTR) continue;
}

static void fire(Timer *timer, uint64_t now_ns) {
  uint64_t expiries = 1 + (timer->interval_ns ? (now_ns - timer->due_ns) / timer->interval_ns : 0);
  timer->due_ns += expiries * timer->interval_ns;
  timer->expiries += expiries;
  timer->is_held = timer->interval_ns;
  if (timer->kind == TIMER_DESCRIPTOR)
    fire_descriptor(timer, expiries);
  else if (set_in_kernel(timer, 1, 0))
    for (int looks = 0; looks < MAX_LOOKS && is_set_in_kernel(timer); looks++) continue;
}

// A child of vfork sees its parent's list.
static bool has_timers(const Thread *thread) { return timers.count && !thread->process->shares_memory; }

void firing_plan(Thread *thread) {
  Runner *self = thread->steady.runner;
  uint64_t due_ns = NEVER;
  VECTOR_EACH(timer, &timers) {
    if (timer->is_held) due_ns = MIN(due_ns, timer->due_ns);
  }
  EACH_RUNNER(runner) {
    if (runner->pid == self->pid) runner->timer_ns = due_ns;
  }
  self->turn_end_ns = order_shorten_turn(thread, due_ns);
}

bool firing_run(Thread *thread) {
  uint64_t now_ns = clocks_now(thread);
  if (thread->steady.runner->timer_ns > now_ns) return false;
  engine_lock();
  VECTOR_EACH(timer, &timers) {
    if (timer->is_held && timer->due_ns <= now_ns) fire(timer, now_ns);
  }
  firing_plan(thread);
  engine_unlock();
  chain_announce(CHANGE_FILES | CHANGE_PROCESSES, 0);
  runners_call(thread->steady.runner->pid);
  return true;
}

static void release(Thread *thread, Timer *timer, uint64_t slack_ns) {
  uint64_t now_ns = clocks_now(thread), span_ns = MAX(timer->due_ns, now_ns + 1) - now_ns + slack_ns;
  timer->is_held = false;
  timer->real_due_ns = clocks_real_ns(CLOCK_MONOTONIC) + span_ns;
  set_in_kernel(timer, span_ns, timer->interval_ns);
}

void firing_lend(Thread *thread, uint64_t slack_ns) {
  if (!has_timers(thread)) return;
  Runner *self = thread->steady.runner;
  EACH_RUNNER(runner) {
    if (runner != self && runner->pid == self->pid && runner_is_present(runner)) return;
  }
  engine_lock();
  VECTOR_EACH(timer, &timers) {
    if (!timer->is_held || has_unread(timer)) continue;
    timer->lent_due_ns = timer->due_ns;
    release(thread, timer, slack_ns);
  }
  engine_unlock();
}

void firing_take_back(Thread *thread) {
  if (!has_timers(thread)) return;
  timers_catch_up(thread);
  engine_lock();
  VECTOR_EACH(timer, &timers) {
    if (!timer->lent_due_ns) continue;
    if (timer->lent_due_ns != timer->due_ns || !timer->real_due_ns) steady_note(RAW_VARIES_TIMERS);
    timer->lent_due_ns = 0;
    if (has_unread(timer)) continue;  // it stays the kernel's
    timer->is_held = timer->real_due_ns;
    timer->real_due_ns = 0;
    if (timer->is_held) set_in_kernel(timer, 0, 0);
  }
  firing_plan(thread);
  engine_unlock();
}

void firing_give_up(Thread *thread) {
  if (!has_timers(thread)) return;
  VECTOR_EACH(timer, &timers) {
    if (!timer->is_held) continue;
    steady_note(RAW_VARIES_TIMERS);
    release(thread, timer, 0);
  }
  firing_plan(thread);
}

long firing_close(Syscall *call) {
  Thread *thread = call->thread;
  bool is_range = call->number == SYS_close_range, is_copy = !is_range && call->number != SYS_close;
  unsigned first = (unsigned)call->arguments[is_copy], last = is_range ? (unsigned)call->arguments[1] : first;
  if (!has_timers(thread) || (is_range && (call->arguments[2] & CLOSE_RANGE_CLOEXEC))) return syscall_usual(call);
  engine_lock();
  for (size_t i = timers.count; i-- > 0;) {
    Timer *timer = &timers.items[i];
    if (timer->kind != TIMER_DESCRIPTOR || (unsigned)timer->id < first || (unsigned)timer->id > last) continue;
    if (timer->is_held) release(thread, timer, 0);
    timer_remove(timer);
  }
  firing_plan(thread);
  engine_unlock();
  return syscall_usual(call);
}
