// The engine's signal handler. It runs on the thread's own signal stack with either FS and either GS, so it uses no
// thread-local storage and takes no lock.
//
// A signal that lands in inserted code is not unwound. The trap flag steps the thread on to the next place where the
// state is the target's, so inserted code needs no tables but for the instructions in it that can fault.
#include <string.h>
#include <sys/ucontext.h>

#include "base/kernel.h"
#include "engine/cache/unit.h"
#include "engine/linux/call_site.h"
#include "engine/linux/signals.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/switch.h"

static bool within(greg_t rip, const char *start, const char *end) { return rip >= (greg_t)start && rip < (greg_t)end; }

static SignalMask *mask_in(ucontext_t *context) { return (SignalMask *)&context->uc_sigmask; }

// Until the pending signal is delivered, the kernel holds back all others.
static void hold_others(ucontext_t *context) {
  bool traps = context->uc_mcontext.gregs[REG_EFL] & FLAG_TRAP;
  *mask_in(context) = ~(traps ? signal_bit(SIGTRAP) : 0);
}

static const Point *point_at(greg_t rip) {
  const Unit *unit = unit_at((CacheAddress)rip);
  return unit ? unit_point_at(unit, (CacheAddress)rip) : NULL;
}

static bool is_clean(const Point *point) { return point && point->kind != POINT_DIRTY && point->kind != POINT_PROXY; }

static void stop_stepping(Thread *thread, ucontext_t *context) {
  if (thread->stepping.by_engine && !thread->stepping.by_target) context->uc_mcontext.gregs[REG_EFL] &= ~FLAG_TRAP;
  thread->stepping.by_engine = false;
  if (thread->signal_pending) hold_others(context);
}

static void leave_cache(Thread *thread, ucontext_t *context, const Point *point) {
  greg_t *registers = context->uc_mcontext.gregs;
  for (Register reg = RAX; reg <= R15; reg++)
    if (point->kind == POINT_PROXY && (point->detail >> reg & 1))
      registers[CONTEXT_INDEX[reg]] = (greg_t)thread->spills[reg];
  __asm__ volatile("wrgsbase %0" : : "r"(thread));
  thread->interrupted_at = (CacheAddress)registers[REG_RIP];
  thread->exit = EXIT_INTERRUPTED;
  registers[REG_RIP] = (greg_t)switch_leave;
  stop_stepping(thread, context);
}

// `flags` are those that the thread will go on in the cache with.
static void step_on(Thread *thread, ucontext_t *context, greg_t *flags) {
  SignalMask faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE);
  thread->stepping.by_target |= !thread->stepping.by_engine && (*flags & FLAG_TRAP);
  thread->stepping.by_engine = true;
  *flags |= FLAG_TRAP;
  *mask_in(context) = (thread->signal.mask | ~faults) & ~signal_bit(SIGTRAP);
}

// NULL unless the thread is in a callout.
static greg_t *flags_after_callout(Thread *thread, greg_t *registers) {
  greg_t rip = registers[REG_RIP];
  if (rip == (greg_t)switch_callout || rip == (greg_t)switch_callout_return) return &registers[REG_EFL];
  bool inside = thread->in_callout || within(rip, switch_callout, switch_callout_return);
  return inside ? (greg_t *)(thread->engine_rsp + CALLOUT_FLAGS) : NULL;
}

static void on_step(Thread *thread, ucontext_t *context) {
  greg_t rip = context->uc_mcontext.gregs[REG_RIP];
  Stepping *stepping = &thread->stepping;
  if (rip == (greg_t)switch_leave) stop_stepping(thread, context);
  const Point *point = cache_contains((uint64_t)rip) ? point_at(rip) : NULL;
  if (!is_clean(point)) return;
  if (stepping->by_target) {
    const Unit *unit = unit_at((CacheAddress)rip);
    size_t distance = point->kind == POINT_CLEAN ? cache_offset((CacheAddress)rip) - unit->code - point->code : 0;
    bool at_start = unit_block_address(unit, point->block) + point->offset + distance == stepping->from;
    stepping->done = !at_start || stepping->at_start;
    stepping->at_start = true;
    if (!stepping->done && !stepping->by_engine) return;
  }
  leave_cache(thread, context, point);
}

static void in_engine(greg_t *registers, int number, bool is_fault) {
  greg_t rip = registers[REG_RIP];
  if (within(rip, switch_enter_check, switch_enter_end))
    registers[REG_RIP] = (greg_t)switch_enter_abort;
  else if (within(rip, switch_syscall_check, switch_syscall_instruction + 1) ||
           within(rip, switch_syscall_32_check, switch_syscall_32_instruction + 1))
    registers[REG_RIP] = (greg_t)switch_syscall_abort;
  else if (is_fault)
    engine_die("internal error: signal %d in the engine at %#llx", number, registers[REG_RIP]);
}

// A program can send itself a signal that looks like a fault. That arrives as a system call returns.
static bool is_fault(int number, const siginfo_t *info, greg_t rip) {
  return signal_is_fault_kind(number) && info->si_code > 0 && rip != (greg_t)switch_syscall_instruction + 2 &&
         rip != (greg_t)kernel_call_return && rip != (greg_t)call_site();
}

static void take(Thread *thread, const siginfo_t *info, ucontext_t *context, bool fault) {
  const greg_t *registers = context->uc_mcontext.gregs;
  thread->signal = (Signal){
      .info = *info,
      .mask = *mask_in(context),
      .is_fault = fault,
      .error_code = (uint64_t)registers[REG_ERR],
      .trap_number = (uint64_t)registers[REG_TRAPNO],
      .fault_address = (uint64_t)registers[REG_CR2],
  };
  thread->signal_pending = 1;
  hold_others(context);
}

// A return puts its landing back on the stack. No other inserted code writes there without a point, or before a write
// of the target's own has succeeded.
static bool is_return_on_read_only_stack(int number, const siginfo_t *info, const greg_t *registers) {
  return number == SIGSEGV && (greg_t)info->si_addr == registers[REG_RSP] - (greg_t)sizeof(uint64_t) &&
         cache_contains((uint64_t)registers[REG_RIP]) && !point_at(registers[REG_RIP]);
}

static bool is_settled_by_host(Thread *thread, const siginfo_t *info, greg_t *registers, bool fault) {
  bool is_abort = info->si_signo == SIGABRT && info->si_code == SI_TKILL;
  bool is_the_programs = cache_contains((uint64_t)registers[REG_RIP]) && point_at(registers[REG_RIP]);
  return (fault || is_abort) && !is_the_programs &&
         host_measure->faulted(thread, info->si_signo, (uint64_t *)&registers[REG_RIP]);
}

void signals_catch(int number, siginfo_t *info, void *data) {
  // The kernel leaves the alignment check on. It does not restore ID and NT on return, so those must stay.
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~(uint64_t)FLAG_ALIGNMENT_CHECK);
  ucontext_t *context = data;
  Thread *thread = thread_at(context);
  greg_t *registers = context->uc_mcontext.gregs;
  bool fault = is_fault(number, info, registers[REG_RIP]);
  if (fault && number == SIGTRAP && info->si_code == TRAP_TRACE) {
    on_step(thread, context);
    return;
  }
  if (fault && is_return_on_read_only_stack(number, info, registers)) {
    registers[REG_RIP] = (greg_t)cache.return_miss;
    return;
  }
  if (host_measure && is_settled_by_host(thread, info, registers, fault)) return;
  if (!thread->signal_pending) {
    take(thread, info, context, fault);
  } else if (!fault) {  // but a fault while stepping will happen again after the handler
    thread->stepping.displaced = *info;
    return;
  }
  if (!cache_contains((uint64_t)registers[REG_RIP])) {
    in_engine(registers, number, fault);
    greg_t *flags = flags_after_callout(thread, registers);
    if (flags) step_on(thread, context, flags);
    if (within(registers[REG_RIP], switch_callout_ending, switch_callout_return)) registers[REG_EFL] |= FLAG_TRAP;
    return;
  }
  const Point *point = point_at(registers[REG_RIP]);
  if (is_clean(point) || (point && fault && number != SIGTRAP))
    leave_cache(thread, context, point);
  else if (!fault || number == SIGTRAP)
    step_on(thread, context, &registers[REG_EFL]);
  else
    engine_die("internal error: signal %d in inserted code at %#llx", number, registers[REG_RIP]);
}

void signals_begin_thread(Thread *thread) {
  stack_t stack = thread_signal_stack(thread);
  KERNEL(SYS_sigaltstack, &stack, 0);
}

void signals_set_mask(SignalMask mask) { KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask); }

bool signals_block(Thread *thread, SignalMask *mask) {
  SignalMask all = ~(SignalMask)0;
  KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &all, mask, sizeof all);
  return !thread->signal_pending;
}
