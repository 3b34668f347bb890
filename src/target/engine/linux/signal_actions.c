// The target's table of signal actions, and what the kernel is told in its place.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/cache/flush.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscall.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/switch.h"

enum { EXPOSE_TAG_BITS = 0x800 };

static const uint64_t MIRRORED_FLAGS = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
static const uint64_t KNOWN_FLAGS = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_NODEFER |
                                    (uint32_t)SA_RESETHAND | HAS_RESTORER | EXPOSE_TAG_BITS;

struct SignalActions {
  size_t references;
  SignalMask listed;  // the others are as the kernel has them
  Action of[SIGNAL_COUNT + 1];
};

SignalActions *signal_actions_new(void) { return signal_actions_share(memory_zeroed(1, sizeof(SignalActions))); }

SignalActions *signal_actions_share(SignalActions *actions) {
  actions->references++;
  return actions;
}

SignalActions *signal_actions_copy(const SignalActions *actions) {
  SignalActions *copy = signal_actions_new();
  *copy = *actions;
  copy->references = 1;
  return copy;
}

void signal_actions_release(SignalActions *actions) {
  if (--actions->references == 0) free(actions);
}

bool signal_is_fault_kind(int number) {
  if (number == SIGABRT) return host_measure;  // whose guests may be the ones to abort
  return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE || number == SIGTRAP;
}

// Other threads run on for a moment after a signal that is caught. Nobody can tell for these, which come from the
// thread itself or from a terminal; a program that sends SIGTERM could.
bool signal_is_caught_by_default(int number) {
  bool is_usual_end = number == SIGINT || number == SIGABRT || number == SIGPIPE;
  return signal_is_fault_kind(number) || (is_usual_end && measures_await_end);
}

static long tell_kernel(int number, const Action *action) {
  return KERNEL(SYS_rt_sigaction, number, action, 0, sizeof(SignalMask));
}

// A crash is caught so that its counts can be corrected, and SIGTRAP always, since the engine steps with it.
static long set_action(SignalActions *actions, int number, Action action) {
  bool is_handler = action.handler > ACTION_IGNORE;
  bool caught =
      is_handler || number == SIGTRAP || (signal_is_caught_by_default(number) && action.handler == ACTION_DEFAULT);
  Action own = {(uint64_t)signals_catch,
                SA_SIGINFO | SA_ONSTACK | HAS_RESTORER | (is_handler ? action.flags & MIRRORED_FLAGS : SA_RESTART),
                (uint64_t)switch_signal_return, ~(SignalMask)0};
  long result = tell_kernel(number, caught ? &own : &action);
  if (result) return result;
  actions->of[number] = action;
  actions->listed |= signal_bit(number);
  return 0;
}

Action signal_actions_get(SignalActions *actions, int number) {
  if (!(actions->listed & signal_bit(number)))
    KERNEL(SYS_rt_sigaction, number, 0, &actions->of[number], sizeof(SignalMask));
  return actions->of[number];
}

void signal_actions_install(SignalActions *actions) {
  bool ignores_traps = (actions->listed & signal_bit(SIGTRAP)) && actions->of[SIGTRAP].handler == ACTION_IGNORE;
  actions->listed = ignores_traps ? signal_bit(SIGTRAP) : 0;
  for (int number = 1; number <= SIGNAL_COUNT; number++)
    if (signal_is_caught_by_default(number)) set_action(actions, number, signal_actions_get(actions, number));
}

void signal_actions_reset(SignalActions *actions, int number) {
  Action action = signal_actions_get(actions, number);
  action.handler = ACTION_DEFAULT;
  set_action(actions, number, action);
}

void signal_actions_lend(SignalActions *actions, int number, bool lend) {
  if (!lend)
    set_action(actions, number, actions->of[number]);
  else if (actions->of[number].handler <= ACTION_IGNORE)
    tell_kernel(number, &actions->of[number]);
}

void signal_actions_hand_over(const SignalActions *actions) {
  for (int number = 1; number <= SIGNAL_COUNT; number++)
    if (actions->listed & signal_bit(number)) tell_kernel(number, &actions->of[number]);
}

long sys_rt_sigaction(Syscall *call) {
  int number = (int)call->arguments[0];
  TargetAddress wanted = call->arguments[1], old_address = call->arguments[2];
  Action action;
  if (call->arguments[3] != sizeof(SignalMask)) return -EINVAL;
  if (wanted && !user_read(&action, wanted, sizeof action)) return -EFAULT;
  if (number < 1 || number > SIGNAL_COUNT) return -EINVAL;
  long result = 0;
  engine_lock();
  SignalActions *actions = call->thread->process->actions;
  Action old = signal_actions_get(actions, number);
  if (wanted) {
    action.flags &= KNOWN_FLAGS;
    action.mask &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
    if (action.handler > ACTION_IGNORE && signal_is_fault_kind(number) && number != SIGTRAP) {
      cache_require_precision(PRECISION_FAULTS);
      cache_catch_up(call->thread);
    }
    result = set_action(actions, number, action);
    SignalMask only = signal_bit(number);
    while (number == SIGTRAP && action.handler == ACTION_IGNORE &&  // ignoring discards what is pending
           KERNEL(SYS_rt_sigtimedwait, &only, 0, &(struct timespec){0}, sizeof only) > 0)
      continue;
  }
  engine_unlock();
  return result == 0 && old_address && !user_write(old_address, &old, sizeof old) ? -EFAULT : result;
}
