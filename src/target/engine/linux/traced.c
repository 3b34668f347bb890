// The tracer's engine hands over a stopped tracee before it forwards the tracer's request. It sends a marked SIGTRAP,
// which brings the tracee to one of the program's instructions as any signal does. The tracee stops again once it is
// native, and that stop is made to look like the first.
#include "engine/linux/traced.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "engine/linux/limits.h"
#include "engine/linux/proc.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscall.h"
#include "engine/lock.h"
#include "engine/queries.h"

enum { CODE_LEAVE = -0x43 };  // a si_code that the kernel does not use
// What an interrupted system call holds in rax while its thread is stopped.
enum { RESTART = -512, RESTART_UNLESS_HANDLED = -514, RESTART_BY_BLOCK = -516 };

typedef struct {
  long tid;
  struct user_regs_struct registers;
  siginfo_t info;
  SignalMask mask;
} Stop;

bool traced_from_inside(void) { return proc_runs_engine(proc_own_tracer()); }

bool traced_must_leave(const Thread *thread) {
  return thread->signal.info.si_signo == SIGTRAP && thread->signal.info.si_code == CODE_LEAVE;
}

void traced_leave(Thread *thread) {
  Process *process = thread->process;
  signals_set_mask(~(SignalMask)0);
  engine_lock();
  process_update_thread_name(thread);
  process_warn(process, RAW_GAP_COUNTS, "%s went on natively and was not counted further: " TRACED_REASON,
               process_program_path());
  process_set_end(process, RAW_END_NATIVE, 0);
  signal_actions_hand_over(process->actions);
  limits_apply_exactly(&process->limits);
  queries_tell_kernel(thread->forbidden_traits, true);
  engine_unlock();
  KERNEL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, 0);  // resuming sets the program's, if it has one
  KERNEL(SYS_tkill, thread->tid, SIGTRAP);
  __asm__ volatile("wrgsbase %0" : : "r"(thread->registers.gs_base) : "memory");
  signal_frame_resume_natively(thread, ~signal_bit(SIGTRAP));
}

// 0 where it cannot be read.
static uint64_t peek(const Stop *stop, uint64_t base, size_t offset) {
  uint64_t word = 0;
  KERNEL(SYS_ptrace, PTRACE_PEEKDATA, stop->tid, base + offset, &word);
  return word;
}

static uint64_t peek_thread(const Stop *stop, size_t offset) { return peek(stop, stop->registers.gs_base, offset); }

static bool is_in_engine(Stop *stop) {
  return KERNEL(SYS_ptrace, PTRACE_GETREGS, stop->tid, 0, &stop->registers) == 0 && stop->registers.gs_base &&
         peek_thread(stop, offsetof(Thread, self)) == stop->registers.gs_base;
}

// Signal actions and memory belong to all of a process's threads, so only a lone one can leave. Nor can one whose
// engine has all signals blocked, or that stopped inside a system call to report an event.
static bool can_leave(Stop *stop) {
  uint64_t process = peek_thread(stop, offsetof(Thread, process));
  if (peek(stop, process, offsetof(Process, threads)) != 1 ||
      (uint8_t)peek(stop, process, offsetof(Process, shares_memory)) ||
      (uint32_t)peek_thread(stop, offsetof(Thread, signal_pending)) ||
      KERNEL(SYS_ptrace, PTRACE_GETSIGINFO, stop->tid, 0, &stop->info) != 0 ||
      KERNEL(SYS_ptrace, PTRACE_GETSIGMASK, stop->tid, sizeof stop->mask, &stop->mask) != 0)
    return false;
  int event = stop->info.si_code > 0 ? stop->info.si_code >> 8 : 0;
  return (!event || event == PTRACE_EVENT_STOP) && ~(stop->mask | signal_bit(SIGKILL) | signal_bit(SIGSTOP));
}

// The end of the tracee is left for the tracer to collect.
static bool run_to_next_stop(const Stop *stop, int number, siginfo_t *info) {
  return KERNEL(SYS_ptrace, PTRACE_CONT, stop->tid, 0, number) == 0 &&
         KERNEL(SYS_waitid, P_PID, stop->tid, info, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0 &&
         info->si_code == CLD_TRAPPED && KERNEL(SYS_waitid, P_PID, stop->tid, info, WSTOPPED | WNOHANG | __WALL) == 0 &&
         KERNEL(SYS_ptrace, PTRACE_GETSIGINFO, stop->tid, 0, info) == 0;
}

// On the way, the tracee's engine is given the faults and steps that are its own.
static bool run_until_native(const Stop *stop) {
  SignalMask mask = ~signal_bit(SIGTRAP);
  KERNEL(SYS_ptrace, PTRACE_SETSIGMASK, stop->tid, sizeof mask, &mask);
  KERNEL(SYS_tkill, stop->tid, SIGTRAP);
  bool is_asked = false, is_native = false, owes_stop = false;
  siginfo_t info = {0};
  for (int number = 0; !is_native && run_to_next_stop(stop, number, &info);) {
    number = info.si_code > 0 && info.si_code >> 8 ? 0 : info.si_signo;
    owes_stop |= number == SIGSTOP;
    if (number == SIGSTOP) number = 0;
    if (number != SIGTRAP || info.si_code != SI_TKILL) continue;
    is_native = is_asked;
    is_asked = true;
    info.si_code = CODE_LEAVE;
    KERNEL(SYS_ptrace, PTRACE_SETSIGINFO, stop->tid, 0, &info);
  }
  if (owes_stop) KERNEL(SYS_tkill, stop->tid, SIGSTOP);
  return is_native;
}

// An interrupted system call fails in the engine, and is then marked for the kernel to restart as it would have.
static void hand_over(const Stop *stop) {
  struct user_regs_struct registers = stop->registers;
  int64_t result = (int64_t)registers.rax;
  bool is_interrupted = (int64_t)registers.orig_rax >= 0 && result <= RESTART && result >= RESTART_BY_BLOCK;
  uint64_t number = peek_thread(stop, offsetof(Thread, registers.general[RAX]));
  registers.rax = (uint64_t)-EINTR;
  if (is_interrupted) KERNEL(SYS_ptrace, PTRACE_SETREGS, stop->tid, 0, &registers);
  if (!run_until_native(stop)) return;
  KERNEL(SYS_ptrace, PTRACE_SETSIGINFO, stop->tid, 0, &stop->info);
  KERNEL(SYS_ptrace, PTRACE_SETSIGMASK, stop->tid, sizeof stop->mask, &stop->mask);
  KERNEL(SYS_ptrace, PTRACE_GETREGS, stop->tid, 0, &registers);
  if (!is_interrupted || registers.rax != (uint64_t)-EINTR) return;
  registers.orig_rax = number;
  registers.rax = (uint64_t)(result == RESTART_BY_BLOCK ? RESTART_UNLESS_HANDLED : result);
  KERNEL(SYS_ptrace, PTRACE_SETREGS, stop->tid, 0, &registers);
}

static bool may_need_native_tracee(uint64_t request) {
  static const uint64_t REQUESTS[] = {
      PTRACE_POKEDATA, PTRACE_POKETEXT,   PTRACE_PEEKUSER,  PTRACE_POKEUSER,    PTRACE_GETREGS,
      PTRACE_SETREGS,  PTRACE_GETFPREGS,  PTRACE_SETFPREGS, PTRACE_GETREGSET,   PTRACE_SETREGSET,
      PTRACE_SYSCALL,  PTRACE_SINGLESTEP, PTRACE_SYSEMU,    PTRACE_SINGLEBLOCK, PTRACE_SYSEMU_SINGLESTEP,
  };
  for (size_t i = 0; i < sizeof REQUESTS / sizeof *REQUESTS; i++)
    if (request == REQUESTS[i]) return true;
  return false;
}

// POKEDATA can set a breakpoint too. What a plain write can reach is data, or code that the engine watches.
static bool pokes_only_data(const Syscall *call) {
  const uint64_t *arguments = call->arguments;
  struct iovec word = {(void *)&arguments[3], sizeof *arguments}, place = {(void *)arguments[2], sizeof *arguments};
  return arguments[0] == PTRACE_POKEDATA && KERNEL(SYS_process_vm_writev, arguments[1], &word, 1, &place, 1, 0) > 0;
}

static void warn_of_stay(const Process *tracer) {
  static uint32_t warned;  // process
  engine_lock();
  if (warned != tracer->id)
    process_warn(tracer, RAW_GAP_NONE,
                 "%s traces a process that could not leave census, as one with several threads cannot, so it sees "
                 "census's registers; if that is another program, record with --no-children",
                 process_program_path());
  warned = tracer->id;
  engine_unlock();
}

// A tracer that shares its tracee's memory only holds it still, as a sanitizer's scan for leaks does.
long sys_ptrace(Syscall *call) {
  Stop stop = {.tid = (int)call->arguments[1]};
  const Process *tracer = call->thread->process;
  if (!may_need_native_tracee(call->arguments[0]) || tracer->shares_memory || !is_in_engine(&stop) ||
      pokes_only_data(call))
    return syscall_forward(call);
  SignalMask mask;
  if (!signals_block(call->thread, &mask)) return syscall_postpone(call);
  if (can_leave(&stop))
    hand_over(&stop);
  else
    warn_of_stay(tracer);
  signals_set_mask(mask);
  return syscall_forward(call);
}
