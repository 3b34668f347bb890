// The turn changes hands by one compare-and-swap, so a thread that has lost it cannot give it away.
#include "engine/steady/schedule/turns.h"

#include "engine/budget.h"
#include "engine/lock.h"
#include "engine/steady/notes.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/schedule/order.h"
#include "engine/steady/schedule/watch.h"
#include "engine/steady/thread_time.h"

enum { CALLER_NAP_MS = 1, FIRST_NAP_MS = 8, LONGEST_NAP_MS = 16, VFORK_PATIENCE_MS = 10000 };

static void spend_turn(Thread *thread) { thread->steady.turn_is_spent = true; }

static BudgetSubscriber budget = {.kind = BUDGET_AT_LOOP, .reached = spend_turn};

void turns_prepare_code(void) {
  budget_subscribe(&budget);
  run.emulated_traits |= TRAIT_PAUSE;
}

bool turns_start(Thread *thread) {
  static bool has_tried;
  if (thread->steady.runner) return true;
  if (run.plan.parallel || has_tried || raw.header->steady.schedule) return false;
  has_tried = true;
  engine_lock();
  bool has_table = !steady_is_noted(RAW_VARIES_UNSCHEDULED) && runners_make_table();
  if (has_table) turns_prepare_code();
  engine_unlock();
  if (!has_table) {
    steady_note(RAW_VARIES_UNSCHEDULED);
    return false;
  }
  Runner *runner = thread->steady.runner = runners_add();
  runner_identify(runner);
  runner->chain = raw.header->steady.work;  // of the programs that this process was before
  runner->has_begun = true;
  schedule->turn = runner_number(runner);
  turns_begin(thread);
  return true;
}

static void come_to_rest(void) { __atomic_store_n(&raw.header->steady.has_stragglers, false, __ATOMIC_RELEASE); }

void turns_abandon(void) {
  if (run.plan.parallel) return;
  steady_note(RAW_VARIES_UNSCHEDULED);
  come_to_rest();
  if (!schedule || __atomic_exchange_n(&schedule->is_abandoned, true, __ATOMIC_SEQ_CST)) return;
  EACH_RUNNER(runner) runner_ring(runner);
}

static uint64_t read_turn(void) { return __atomic_load_n(&schedule->turn, __ATOMIC_SEQ_CST); }
static Runner *holder_in(uint64_t turn) { return runner_of((uint16_t)turn); }

static bool move_turn(uint64_t turn, const Runner *to) {
  uint64_t next = (turn | UINT16_MAX) + 1 + runner_number(to);
  return __atomic_compare_exchange_n(&schedule->turn, &turn, next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

bool turns_holds(const Runner *runner) { return holder_in(read_turn()) == runner && !schedule->is_abandoned; }

void turns_give(const Runner *from, Runner *to) {
  uint64_t turn = read_turn();
  if (holder_in(turn) == from && move_turn(turn, to) && to && to != from) runner_ring(to);
}

// In case it is idle.
static void ring_holder(void) {
  Runner *holder = holder_in(read_turn());
  if (holder) runner_ring(holder);
}

static void report_news(const Thread *thread, Runner *self) {
  if (self->state == RUNNER_AWAY) {
    __atomic_store_n(&self->state, RUNNER_READY, __ATOMIC_SEQ_CST);
    ring_holder();
  }
  if (self->state == RUNNER_WAITING && thread->signal_pending && !self->is_poked && !(self->heard & CHANGE_DIRECT)) {
    __atomic_store_n(&self->is_poked, true, __ATOMIC_SEQ_CST);
    ring_holder();
  }
}

// Whoever takes the turn only chooses who is next.
static void take_if_lost(Runner *self, uint64_t turn, uint32_t quiet_ms) {
  Runner *holder = holder_in(turn);
  HolderVerdict verdict = holder && quiet_ms ? watch_judge(self, holder, quiet_ms) : HOLDER_GOES_ON;
  if ((holder && verdict == HOLDER_GOES_ON) || !move_turn(turn, self)) return;
  self->is_called = true;
  if (holder) watch_set_aside(holder, verdict);
}

static bool is_over(const Thread *thread, const Runner *self) {
  if (self->tid != thread->tid && !schedule->is_abandoned) turns_abandon();  // it was taken for dead
  return schedule->is_abandoned;
}

// Time is counted in naps, so that it stands still while the whole run is stopped. The more threads there are, the
// less often each looks.
static void await_turn(const Thread *thread, Runner *self) {
  uint32_t nap_ms = schedule->caller == runner_number(self) ? CALLER_NAP_MS : FIRST_NAP_MS + schedule->count / 2;
  uint32_t quiet_ms = 0, all_ms = 0;
  for (uint64_t seen = 0;;) {
    uint32_t bell = __atomic_load_n(&self->bell, __ATOMIC_SEQ_CST);
    if (self->state == RUNNER_VFORKED && all_ms > VFORK_PATIENCE_MS) self->state = RUNNER_AWAY;
    report_news(thread, self);
    uint64_t turn = read_turn();
    const Runner *holder = holder_in(turn);
    if (holder == self || is_over(thread, self)) return;
    uint64_t progress = turn + (holder ? (uint64_t)holder->calls << 32 : 0);
    if (progress != seen) quiet_ms = 0;
    seen = progress;
    take_if_lost(self, turn, quiet_ms);
    if (read_turn() != turn || !runner_nap(self, bell, (uint64_t)nap_ms * NS_PER_MS)) continue;
    quiet_ms += nap_ms;
    all_ms += nap_ms;
    nap_ms = MIN(nap_ms + 1 + nap_ms / 2, LONGEST_NAP_MS + schedule->count);
  }
}

// A signal that was sent before the call has reached the engine's handler by now.
static void answer_call(const Thread *thread, Runner *self) {
  self->is_called = self->is_poked = false;
  if (thread->signal_pending) self->heard |= CHANGE_DIRECT;
}

// Returns true if that is the thread itself.
static bool give_to_next(const Thread *thread, Runner *self) {
  for (;;) {
    uint32_t bell = __atomic_load_n(&self->bell, __ATOMIC_SEQ_CST);
    if (schedule->has_dying) watch_bury(self);
    if (self->is_called) answer_call(thread, self);
    Runner *next = order_choose();
    turns_give(self, next ? next : self);
    if (next || !turns_holds(self)) return next == self;
    if (self->state == RUNNER_VFORKED) self->state = RUNNER_AWAY;  // it is back, so its child is gone
    report_news(thread, self);
    come_to_rest();
    order_idle(self, bell);
  }
}

bool turns_pass(Thread *thread) {
  Runner *self = thread->steady.runner;
  self->patience_ms = 0;
  // One that was away chooses too, if the turn has come to it.
  for (bool chooses = turns_holds(self); !is_over(thread, self); chooses = true) {
    if (chooses && give_to_next(thread, self) && turns_holds(self)) return true;
    await_turn(thread, self);
    if (turns_holds(self) && !self->is_called) return true;
  }
  return false;
}

bool turns_call_roll(Thread *thread) {
  Runner *self = thread->steady.runner;
  clocks_now(thread);
  schedule->caller = runner_number(self);
  return turns_pass(thread);
}

void turns_leave(Thread *thread, RunnerState state) {
  Runner *self = thread->steady.runner, *heir = NULL;
  clocks_now(thread);
  chain_update(thread);
  self->is_called = false;
  self->state = state;
  if (state == RUNNER_DYING) {
    schedule->has_dying = true;
    runner_release_parent(self);
  }
  if (!turns_holds(self)) return;
  EACH_RUNNER(runner) {  // a relative is the likeliest to be next
    bool is_closer = !heir || (heir->pid != self->pid && (runner->pid == self->pid || runner->pid == self->parent_pid));
    if (runner_is_present(runner) && is_closer) heir = runner;
  }
  if (heir)
    heir->is_called = true;
  else
    come_to_rest();
  turns_give(self, heir);
}

void turns_begin(Thread *thread) {
  Runner *self = thread->steady.runner;
  self->state = RUNNER_READY;
  self->pauses = 0;
  self->turn_end_ns = order_begin_turn(thread);
  thread->steady.turn_is_spent = false;
  turns_charge(thread, 0);
}

void turns_charge(Thread *thread, uint64_t span_ns) {
  uint64_t now_ns = clocks_now(thread) + span_ns, end_ns = thread->steady.runner->turn_end_ns;
  clocks_reach(thread, now_ns);
  if (now_ns >= end_ns)
    spend_turn(thread);
  else
    budget_set(thread, &budget, thread->clock + (end_ns - now_ns));
}
