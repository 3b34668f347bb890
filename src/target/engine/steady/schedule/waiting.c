// A waiting thread keeps its signal mask, so the kernel picks a signal's thread as it would natively.
#include "engine/steady/schedule/waiting.h"

#include <errno.h>

#include "engine/linux/signals.h"
#include "engine/lock.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/schedule/firing.h"
#include "engine/steady/schedule/order.h"
#include "engine/steady/schedule/turns.h"
#include "engine/steady/thread_time.h"

enum { TIMER_SLACK_NS = 100 * NS_PER_MS };

static bool drop_out(Thread *thread) {
  engine_lock();
  firing_give_up(thread);
  engine_unlock();
  thread->steady.runner = NULL;
  thread->steady.turn_is_spent = false;
  return false;
}

static bool pass(Thread *thread) {
  if (!turns_pass(thread)) return drop_out(thread);
  thread->steady.runner->state = RUNNER_READY;
  return !firing_run(thread) || turns_call_roll(thread) || drop_out(thread);
}

void waiting_join(Thread *thread) {
  if (!pass(thread)) return;
  thread->steady.runner->has_begun = true;
  turns_begin(thread);
  firing_take_back(thread);
  turns_charge(thread, 0);
}

static void queue(Thread *thread) {
  clocks_now(thread);
  chain_update(thread);
  order_queue(thread->steady.runner);
}

void waiting_yield(Thread *thread) {
  queue(thread);
  if (pass(thread)) turns_begin(thread);
}

void waiting_call_roll(Thread *thread) {
  if (!turns_call_roll(thread)) drop_out(thread);
}

// A call that can succeed does so even though a signal has come. All others are blocked meanwhile.
static bool try_once(Wait *wait, WaitEnd *end) {
  Thread *thread = wait->call->thread;
  bool hides_signal = wait->has_waited && thread->signal_pending;
  *end = WAIT_INTERRUPTED;
  if (hides_signal && wait->mask_use == MASK_REPLACED) return true;
  if (hides_signal) thread->signal_pending = 0;
  bool is_done = wait->attempt(wait) && wait->call->made;
  if (hides_signal) thread->signal_pending = 1;
  wait->call->made = true;
  if (is_done)
    *end = WAIT_DONE;
  else if (thread->signal_pending)
    *end = WAIT_INTERRUPTED;
  else if (clocks_now(thread) >= wait->deadline_ns)
    *end = WAIT_TIMED_OUT;
  else if (wait->heard & CHANGE_STALL)
    *end = WAIT_UNSCHEDULED;
  else
    return false;
  return true;
}

static bool block(Wait *wait, Runner *self) {
  order_spread_changes();  // its own, which it has seen
  self->listens = (uint8_t)wait->listens;
  self->deadline_ns = wait->deadline_ns;
  self->offered_chain = 0;
  self->is_poked = false;
  self->state = RUNNER_WAITING;
  if (!pass(wait->call->thread)) return false;
  wait->heard = self->heard;
  self->heard = 0;
  return true;
}

static void restore_mask(const Wait *wait, SignalMask own) {
  Thread *thread = wait->call->thread;
  SignalMask ignored;
  if (signals_block(thread, &ignored)) {
    signals_set_mask(own);
    return;
  }
  thread->signal.mask = own;
  thread->signal.waiting_mask = wait->mask;
  thread->signal.interrupted_wait = wait->mask_use == MASK_REPLACED;
}

WaitEnd waiting_run(Wait *wait) {
  Thread *thread = wait->call->thread;
  Runner *self = thread->steady.runner;
  SignalMask own = 0;
  WaitEnd end;
  self->heard = 0;
  if (try_once(wait, &end)) return end;
  if (wait->mask_use != MASK_KEPT) {
    if (!signals_block(thread, &own)) return WAIT_INTERRUPTED;
    signals_set_mask(wait->mask | (wait->mask_use == MASK_WIDENED ? own : 0));
  }
  wait->has_waited = true;
  queue(thread);
  do {
    end = WAIT_UNSCHEDULED;
    if (!thread->signal_pending && !block(wait, self)) break;
  } while (!try_once(wait, &end));
  if (wait->mask_use != MASK_KEPT) restore_mask(wait, own);
  if (!thread->steady.runner) return thread->signal_pending ? WAIT_INTERRUPTED : end;
  if (end == WAIT_DONE && wait->heard == CHANGE_OUTSIDE) steady_note(RAW_VARIES_OUTSIDE);
  if (end == WAIT_DONE && wait->heard && !wait->is_for_room) chain_follow(thread, self->offered_chain);
  turns_begin(thread);
  return end;
}

long waiting_interrupted(const Wait *wait, bool may_restart) {
  Thread *thread = wait->call->thread;
  engine_lock();
  Action action = signal_actions_get(thread->process->actions, thread->signal.info.si_signo);
  engine_unlock();
  bool restarts = !wait->has_waited || action.handler <= ACTION_IGNORE || (may_restart && (action.flags & SA_RESTART));
  return restarts ? syscall_postpone(wait->call) : -EINTR;
}

long waiting_away(Syscall *call, SyscallHandler *handler, RawVariation cause) {
  Thread *thread = call->thread;
  if (!thread->steady.runner) return handler(call);
  firing_lend(thread, 0);
  turns_leave(thread, RUNNER_AWAY);
  long result = handler(call);
  steady_note(cause);
  waiting_join(thread);
  return result;
}

long waiting_with_turn(Syscall *call, SyscallHandler *handler, uint32_t patience_ms) {
  Thread *thread = call->thread;
  firing_lend(thread, TIMER_SLACK_NS);
  thread->steady.runner->patience_ms = patience_ms;
  long result = handler(call);
  if (turns_holds(thread->steady.runner)) firing_take_back(thread);
  return result;
}
