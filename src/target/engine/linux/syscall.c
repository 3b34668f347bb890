// Counts each system call and hands it to its handler.
#include "engine/linux/syscall.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/cache/cache.h"
#include "engine/counters.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/steady/steady.h"
#include "engine/switch.h"

static SyscallHandler *const HANDLERS[SYSCALL_NUMBERS] = {
    [SYS_mmap] = sys_mmap,
    [SYS_munmap] = sys_munmap,
    [SYS_mprotect] = sys_mprotect,
    [SYS_pkey_mprotect] = sys_mprotect,
    [SYS_mremap] = sys_mremap,
    [SYS_madvise] = sys_madvise,
    [SYS_brk] = sys_brk,
    [SYS_shmat] = sys_shmat,
    [SYS_shmdt] = sys_shmdt,
    [SYS_mlockall] = sys_mlockall,
    [SYS_personality] = sys_personality,

    [SYS_rt_sigaction] = sys_rt_sigaction,
    [SYS_rt_sigreturn] = sys_rt_sigreturn,
    [SYS_sigaltstack] = sys_sigaltstack,
    [SYS_rt_sigsuspend] = sys_wait_with_mask,
    [SYS_ppoll] = sys_wait_with_mask,
    [SYS_pselect6] = sys_wait_with_mask,
    [SYS_epoll_pwait] = sys_wait_with_mask,
    [SYS_epoll_pwait2] = sys_wait_with_mask,
    [SYS_io_pgetevents] = sys_wait_with_mask,
    [SYS_io_uring_enter] = sys_wait_with_mask,

    [SYS_clone] = sys_clone,
    [SYS_clone3] = sys_clone3,
    [SYS_fork] = sys_fork,
    [SYS_vfork] = sys_fork,
    [SYS_exit] = sys_exit,
    [SYS_exit_group] = sys_exit,
    [SYS_execve] = sys_execve,
    [SYS_execveat] = sys_execveat,

    [SYS_getrlimit] = sys_getrlimit,
    [SYS_setrlimit] = sys_setrlimit,
    [SYS_prlimit64] = sys_prlimit,

    [SYS_readlink] = sys_readlink,
    [SYS_readlinkat] = sys_readlink,
    [SYS_open] = sys_path_call,
    [SYS_openat] = sys_path_call,
    [SYS_openat2] = sys_path_call,
    [SYS_stat] = sys_path_call,
    [SYS_newfstatat] = sys_path_call,
    [SYS_statx] = sys_path_call,
    [SYS_write] = sys_write,
    [SYS_pwrite64] = sys_write,
    [SYS_writev] = sys_write,
    [SYS_pwritev] = sys_write,

    [SYS_arch_prctl] = sys_arch_prctl,
    [SYS_prctl] = sys_prctl,
    [SYS_seccomp] = sys_seccomp,
    [SYS_rseq] = sys_refused,
};

// The i386 calls that the engine must know of. With no handler they are refused, since their structures differ.
static const struct {
  int number, as;
} CALLS_32[] = {
    {1, SYS_exit},    {252, SYS_exit_group},
    {2, SYS_fork},    {190, SYS_vfork},
    {91, SYS_munmap}, {125, SYS_mprotect},
    {192, SYS_mmap},  {11, -1},
    {45, -1},         {48, -1},
    {67, -1},         {90, -1},
    {119, -1},        {120, -1},
    {163, -1},        {173, -1},
    {174, -1},        {186, -1},
    {358, -1},        {386, -1},
    {435, -1},
};

long syscall_postpone(Syscall *call) {
  call->made = false;
  return -EINTR;
}

long syscall_forward(Syscall *call) {
  SyscallOutcome outcome = switch_syscall(call->number, call->arguments);
  return outcome.made ? outcome.result : syscall_postpone(call);
}

long syscall_usual(Syscall *call) {
  SyscallHandler *handler = (uint32_t)call->number < SYSCALL_NUMBERS ? HANDLERS[call->number] : NULL;
  return handler ? handler(call) : syscall_forward(call);
}

long sys_refused(Syscall *call) {
  (void)call;
  return -ENOSYS;
}

void syscall_return(const Syscall *call, Registers *registers, long result) {
  registers->general[RAX] = (uint64_t)result;
  registers->rip = call->next;
  if (call->is_32_bit) return;
  registers->general[RCX] = call->next;
  registers->general[R11] = registers->flags;
}

// Returns false if the thread's bank is out of date, and the instruction must be looked up again.
static bool find_tally(Thread *thread, RawTallyKind kind, uint32_t number, uint32_t *counter) {
  bool remembered = kind == RAW_TALLY_SYSCALL && number < SYSCALL_NUMBERS;
  if (remembered && thread->syscall_counters[number]) {
    *counter = thread->syscall_counters[number] - 1;
    return true;
  }
  engine_lock();
  bool found = counters_find_tally(thread, kind, number, counter);
  engine_unlock();
  if (found && remembered) thread->syscall_counters[number] = *counter + 1;
  return found;
}

static bool count_and_run(Syscall *call, RawTallyKind kind, uint32_t number, SyscallHandler *handler) {
  Thread *thread = call->thread;
  uint32_t tally;
  if (thread->signal_pending || !find_tally(thread, kind, number, &tally)) return false;
  ++*counter_of(thread, tally);
  bool allowed = call->number == SYS_read || call->number == SYS_write || call->number == SYS_exit ||
                 call->number == SYS_rt_sigreturn;
  if (thread->strict_seccomp && !allowed) KERNEL(SYS_tkill, thread->tid, SIGKILL);
  long result = handler(call);
  if (measures_follow_syscalls && call->made && !call->sets_registers && !call->is_32_bit) {
    engine_lock();
    MEASURES_TELL(syscall_returned, thread, call->number, result);
    engine_unlock();
  }
  if (!call->made)
    --*counter_of(thread, tally);
  else if (!call->sets_registers)
    syscall_return(call, &thread->registers, result);
  return call->made;
}

bool syscall_run(Thread *thread, TargetAddress next) {
  const uint64_t *r = thread->registers.general;
  Syscall call = {thread, (int)r[RAX], {r[RDI], r[RSI], r[RDX], r[R10], r[R8], r[R9]}, next, .made = true};
  uint32_t number = (uint32_t)call.number;
  return count_and_run(&call, RAW_TALLY_SYSCALL, number, steady_is_on() ? steady_syscall : syscall_usual);
}

static long forward_32(Syscall *call) {
  SyscallOutcome outcome = switch_syscall_32(call->number, call->arguments);
  return outcome.made ? outcome.result : syscall_postpone(call);
}

static long refuse_32(Syscall *call) {
  engine_lock();
  process_warn(call->thread->process, false, "i386 system call %ld, made by int $0x80, was refused", call->number);
  engine_unlock();
  return -ENOSYS;
}

bool syscall_run_32(Thread *thread, TargetAddress next) {
  static const Register ARGUMENTS[] = {RBX, RCX, RDX, RSI, RDI, RBP};
  uint32_t number = (uint32_t)thread->registers.general[RAX];
  Syscall call = {thread, number, {0}, next, .made = true, .is_32_bit = true};
  for (size_t i = 0; i < COUNT_OF(ARGUMENTS); i++)
    call.arguments[i] = (uint32_t)thread->registers.general[ARGUMENTS[i]];
  SyscallHandler *handler = forward_32;
  for (size_t i = 0; i < COUNT_OF(CALLS_32); i++) {
    if (CALLS_32[i].number != (int)number) continue;
    handler = CALLS_32[i].as < 0 ? refuse_32 : HANDLERS[call.number = CALLS_32[i].as];
  }
  if (handler == sys_mmap) {
    call.arguments[3] |= MAP_32BIT;
    call.arguments[5] *= PAGE;
  }
  return count_and_run(&call, RAW_TALLY_SYSCALL_32, number, handler);
}
