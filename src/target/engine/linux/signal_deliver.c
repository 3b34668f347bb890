// Acts on a pending signal as the kernel would, and raises those that the engine finds itself.
#include <errno.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/cache/flush.h"
#include "engine/linux/signals.h"
#include "engine/linux/traced.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/steady/id_calls.h"

enum { TRAP_DEBUG = 1, TRAP_INVALID_OPCODE = 6, TRAP_PROTECTION = 13, TRAP_PAGE_FAULT = 14 };
enum { PAGE_PRESENT = 1, PAGE_USER = 4, PAGE_FETCH = 16, SECCOMP_CODE = 1 };

static void send_to_self(const siginfo_t *info) {
  KERNEL(SYS_rt_tgsigqueueinfo, KERNEL(SYS_getpid), KERNEL(SYS_gettid), info->si_signo, info);
}

static void force(Thread *thread, Signal signal) {
  if (!signals_block(thread, &signal.mask)) {
    signal.mask = thread->signal.mask;
    send_to_self(&thread->signal.info);
  }
  signal.is_fault = true;
  thread->signal = signal;
  thread->signal_pending = 1;
}

static Signal fault(int number, int code, TargetAddress address, uint64_t trap_number) {
  Signal signal = {.info = {.si_signo = number, .si_code = code}, .trap_number = trap_number};
  signal.info.si_addr = (void *)address;
  return signal;
}

static void raise_page_fault(Thread *thread, int number, TargetAddress address, uint64_t error_code) {
  if ((int64_t)(address << 16) >> 16 != (int64_t)address) {
    force(thread, fault(SIGSEGV, SI_KERNEL, 0, TRAP_PROTECTION));
    return;
  }
  unsigned char resident = 0;
  bool mapped = KERNEL(SYS_mincore, ALIGN_DOWN(address, PAGE), PAGE, &resident) != -ENOMEM;
  Signal signal = fault(number,
                        number == SIGBUS ? BUS_ADRERR
                        : mapped         ? SEGV_ACCERR
                                         : SEGV_MAPERR,
                        address, TRAP_PAGE_FAULT);
  signal.error_code = error_code | ((resident & 1) && user_is_readable(address) ? PAGE_PRESENT : 0);
  signal.fault_address = address;
  force(thread, signal);
}

void signals_raise_fetch_fault(Thread *thread, int number, TargetAddress address) {
  if (number == SIGILL)
    force(thread, fault(SIGILL, ILL_ILLOPN, address, TRAP_INVALID_OPCODE));
  else
    raise_page_fault(thread, number, address, PAGE_USER | PAGE_FETCH);
}

void signals_raise_data_fault(Thread *thread, TargetAddress address) {
  raise_page_fault(thread, SIGSEGV, address, PAGE_USER);
}

void signals_raise_bad_frame(Thread *thread) { force(thread, fault(SIGSEGV, SI_KERNEL, 0, 0)); }

void signals_raise_step(Thread *thread) {
  force(thread, fault(SIGTRAP, TRAP_TRACE, thread->registers.rip, TRAP_DEBUG));
}

void signals_start_step(Thread *thread) {
  engine_lock();
  cache_require_precision(PRECISION_STEPS);
  engine_unlock();
  Stepping *stepping = &thread->stepping;
  stepping->by_target = true;
  stepping->at_start = stepping->done = false;
  stepping->from = thread->registers.rip;
}

void signals_finish_step(Thread *thread) {
  Stepping *stepping = &thread->stepping;
  bool done = stepping->from && (stepping->done || thread->registers.rip != stepping->from);
  stepping->by_target = false;
  stepping->from = 0;
  if (done && !(thread->signal_pending && thread->signal.is_fault)) signals_raise_step(thread);
}

// The kernel names the instruction in the cache or in the engine.
static void correct_address(siginfo_t *info, const Signal *signal, TargetAddress rip) {
  if (signal->is_fault && info->si_signo != SIGSEGV && cache_contains((uint64_t)info->si_addr))
    info->si_addr = (void *)rip;
  if (info->si_signo == SIGSYS && info->si_code == SECCOMP_CODE) info->si_call_addr = (void *)rip;
}

static void take_default_action(Thread *thread, const Signal *signal) {
  Process *process = thread->process;
  int number = signal->info.si_signo;
  bool crashes = signal_is_caught_by_default(number);
  if (crashes) {
    engine_lock();
    process_update_thread_name(thread);
    if (measures_await_end && (signal->is_fault || KERNEL(SYS_getpid) != 1))
      MEASURES_TELL(process_ending, thread, false);
    process_set_end(process, RAW_END_CRASH, number);
    signal_actions_lend(process->actions, number, true);
    engine_unlock();
  }
  send_to_self(&signal->info);
  if (signal->is_fault) signal_frame_resume_natively(thread, ~signal_bit(number));
  signals_set_mask(signal->mask);
  if (!crashes) return;
  engine_lock();  // the first process of a namespace survives
  process_set_end(process, RAW_END_NONE, 0);
  signal_actions_lend(process->actions, number, false);
  engine_unlock();
}

static Action take_action(Thread *thread, const Signal *signal) {
  int number = signal->info.si_signo;
  SignalActions *actions = thread->process->actions;
  engine_lock();
  bool refused = (signal->mask & signal_bit(number)) || signal_actions_get(actions, number).handler == ACTION_IGNORE;
  if (signal->is_fault && refused) signal_actions_reset(actions, number);
  Action action = signal_actions_get(actions, number);
  if (action.handler > ACTION_IGNORE && (action.flags & (uint32_t)SA_RESETHAND)) signal_actions_reset(actions, number);
  engine_unlock();
  return action;
}

static void fail_delivery(Thread *thread, const Signal *signal) {
  if (signal->info.si_signo == SIGSEGV) {
    engine_lock();
    signal_actions_reset(thread->process->actions, SIGSEGV);
    engine_unlock();
  }
  signals_raise_bad_frame(thread);
  thread->signal.mask = signal->mask;
}

void signals_deliver(Thread *thread) {
  if (thread->registers.flags & FLAG_TRAP) signals_set_mask(~(SignalMask)0);  // SIGTRAP was left open
  if (thread->stepping.displaced.si_signo) send_to_self(&thread->stepping.displaced);
  thread->stepping.displaced.si_signo = 0;
  if (traced_must_leave(thread)) traced_leave(thread);
  Signal signal = thread->signal;
  thread->signal_pending = 0;
  correct_address(&signal.info, &signal, thread->registers.rip);
  Action action = take_action(thread, &signal);
  if (action.handler > ACTION_IGNORE && run.plan.reproducible) id_calls_show_signal(&signal.info);
  TargetAddress rsp = thread->registers.general[RSP];
  if (action.handler == ACTION_IGNORE) {
    signals_set_mask(signal.mask);
  } else if (action.handler == ACTION_DEFAULT) {
    take_default_action(thread, &signal);
  } else if (signal_frame_push(thread, &signal, &action)) {
    engine_lock();
    MEASURES_TELL(handler_entered, thread, rsp);
    engine_unlock();
    SignalMask own = action.flags & SA_NODEFER ? 0 : signal_bit(signal.info.si_signo);
    signals_set_mask((signal.interrupted_wait ? signal.waiting_mask : signal.mask) | action.mask | own);
  } else {
    fail_delivery(thread, &signal);
  }
}
