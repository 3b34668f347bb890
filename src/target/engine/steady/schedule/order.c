// First come, first served. A seed other than 0 shuffles neighbours in the queue, and makes some turns short.
#include "engine/steady/schedule/order.h"

#include <sys/param.h>

#include "engine/steady/notes.h"
#include "engine/steady/random.h"
#include "engine/steady/schedule/watch.h"
#include "engine/steady/thread_time.h"

enum { MEAN_TURN_NS = 1000 * NS_PER_US, LEAST_TURN_NS = 10 * NS_PER_US, LOOK_OUTSIDE_NS = 10 * NS_PER_MS };
enum { SHUFFLED_TICKETS = 8, SHORT_TURN_ODDS = 4, SHORT_TURN_BITS = 14 };
// In real time.
enum { EAGER_NAP_NS = 50 * NS_PER_US, LEAST_NAP_NS = 4 * NS_PER_MS, LONGEST_NAP_NS = 20 * NS_PER_MS };

static uint64_t now_ns(void) { return __atomic_load_n(&raw.header->steady.now_ns, __ATOMIC_RELAXED); }

// It goes by the number of the thread's turn, so that a small change to the program keeps most of the schedule.
static uint64_t draw(const Runner *runner) {
  return random_mix(random_mix(run.plan.seed.value) + ((uint64_t)runner_number(runner) << 32 | runner->turns));
}

void order_queue(Runner *runner) {
  runner->ticket = ++schedule->tickets + (run.plan.seed.value ? random_mix(draw(runner)) % SHUFFLED_TICKETS : 0);
}

void order_spread_changes(void) {
  if (!schedule->changes) return;
  EACH_RUNNER(runner) {
    if (runner->state != RUNNER_WAITING || !(runner->listens & schedule->changes)) continue;
    runner->heard |= runner->listens & schedule->changes;
    runner->offered_chain = MAX(runner->offered_chain, schedule->changes_chain);
  }
  schedule->changes = 0;
  schedule->changes_chain = 0;
}

static uint64_t due_ns_of(const Runner *runner) {
  if (!runner_is_present(runner)) return NEVER;
  return MIN(runner->timer_ns, runner->state == RUNNER_WAITING ? runner->deadline_ns : NEVER);
}

static uint64_t next_due_ns(void) {
  uint64_t next = NEVER, now = now_ns();
  EACH_RUNNER(runner) {
    uint64_t due = due_ns_of(runner);
    if (due > now) next = MIN(next, due);
  }
  return next;
}

static bool has_reason_to_run(Runner *runner) {
  if (runner->state != RUNNER_WAITING) return runner->state == RUNNER_READY;
  if (runner->is_poked) {  // a signal from inside the run would have had it called
    steady_note(RAW_VARIES_SIGNALS);
    runner->heard |= CHANGE_DIRECT;
    runner->is_poked = false;
  }
  return runner->heard || due_ns_of(runner) <= now_ns();
}

Runner *order_choose(void) {
  EACH_RUNNER(runner) {
    if (runner->is_called && runner_is_present(runner)) return runner;
  }
  Runner *chosen = runner_of(schedule->caller);
  schedule->caller = 0;
  if (chosen && chosen->state == RUNNER_READY) return chosen;
  if (now_ns() >= schedule->next_look_ns) {
    schedule->next_look_ns = now_ns() + LOOK_OUTSIDE_NS;
    schedule->changes |= CHANGE_OUTSIDE;
  }
  order_spread_changes();
  chosen = NULL;
  EACH_RUNNER(runner) {
    if (has_reason_to_run(runner) && (!chosen || runner->ticket < chosen->ticket)) chosen = runner;
  }
  return chosen;
}

// Returns the real time for which all have waited, or as much of it as there was until the next deadline.
static uint64_t idle_span_ns(uint64_t due_ns) {
  return MIN(clocks_real_ns(CLOCK_MONOTONIC) - schedule->idle_since_ns, due_ns - now_ns());
}

static void end_idling(uint64_t span_ns) {
  __atomic_add_fetch(&raw.header->steady.now_ns, span_ns, __ATOMIC_RELAXED);
  schedule->idle_since_ns = 0;
}

void order_idle(Runner *holder, uint32_t bell) {
  if (!schedule->idle_since_ns) schedule->idle_since_ns = clocks_real_ns(CLOCK_MONOTONIC);
  uint64_t due_ns = next_due_ns(), idle_ns = idle_span_ns(due_ns), left_ns = due_ns - now_ns() - idle_ns;
  if (!left_ns) {
    end_idling(idle_ns);
    return;
  }
  uint64_t least_ns = steady_is_noted(RAW_VARIES_OUTSIDE) ? EAGER_NAP_NS : LEAST_NAP_NS;
  uint64_t nap_ns = MIN(MAX(idle_ns / 4, least_ns), LONGEST_NAP_NS);
  runner_nap(holder, bell, MIN(nap_ns, left_ns));
  if (nap_ns < left_ns) schedule->changes |= CHANGE_OUTSIDE;
  if (idle_ns > NS_PER_SECOND && due_ns == NEVER) schedule->changes |= CHANGE_STALL;
  watch_forget_dead();
}

uint64_t order_shorten_turn(Thread *thread, uint64_t due_ns) {
  return MIN(thread->steady.runner->turn_end_ns, MAX(due_ns, clocks_now(thread) + LEAST_TURN_NS));
}

uint64_t order_begin_turn(Thread *thread) {
  Runner *runner = thread->steady.runner;
  if (schedule->idle_since_ns) {
    steady_note(RAW_VARIES_OUTSIDE);
    end_idling(idle_span_ns(next_due_ns()));
  }
  runner->turns++;
  uint64_t drawn = draw(runner), span_ns = MEAN_TURN_NS / 2 + (uint32_t)drawn % MEAN_TURN_NS;
  if (run.plan.seed.value && (drawn >> 32) % SHORT_TURN_ODDS == 0) span_ns >>= (drawn >> 40) % SHORT_TURN_BITS;
  runner->turn_end_ns = clocks_now(thread) + span_ns;
  return order_shorten_turn(thread, next_due_ns());
}
