// Counts each system call and hands it to its handler.
#include "engine/linux/syscall_entry.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/code_map.h"
#include "engine/counters.h"
#include "engine/linux/limits.h"
#include "engine/linux/syscall.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/steady/steady.h"
#include "engine/switch.h"
#include "raw/regions.h"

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

// Returns false if the thread's bank is out of date, and the instruction must be looked up again.
static bool find_tally(Thread *thread, RawTallyKind kind, uint32_t number, uint32_t *counter) {
  bool remembered = kind == RAW_TALLY_SYSCALL && number < SYSCALL_NUMBERS;
  if (remembered && thread->syscall_counters[number]) {
    *counter = thread->syscall_counters[number] - 1;
    return true;
  }
  engine_lock();
  bool found = counters_find_tally(thread, kind, number, 0, counter);
  engine_unlock();
  if (found && remembered) thread->syscall_counters[number] = *counter + 1;
  return found;
}

// The program goes on, but not as it would natively.
static void note_refusal(const Syscall *call) {
  static const char WHY[] = "it took memory that the program was then refused; raise ulimit -v or -d";
  if (call->number != SYS_mmap && call->number != SYS_mremap) return;
  if (call->thread->record && limits_may_have_refused(call->arguments[call->number == SYS_mmap ? 1 : 2]))
    memcpy(raw.header->failure, WHY, sizeof WHY);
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
  if (result == -ENOMEM) note_refusal(call);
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

static uint64_t read_clock_ns(clockid_t clock) {
  struct timespec now = {0};
  KERNEL(SYS_clock_gettime, clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// The time goes to tallies of the instruction. A child of fork has spent none.
static long run_timed(Syscall *call) {
  Thread *thread = call->thread;
  TargetAddress site = thread->registers.rip;
  uint32_t id = thread->id, elapsed, on_cpu;
  CodeSpan span;
  engine_lock();
  bool has_tallies = code_map_span(site, &span) == 0 &&
                     counters_find_tally(thread, RAW_TALLY_SYSCALL_NS, site, span.id, &elapsed) &&
                     counters_find_tally(thread, RAW_TALLY_SYSCALL_CPU_NS, site, span.id, &on_cpu);
  engine_unlock();
  uint64_t start_ns = read_clock_ns(CLOCK_MONOTONIC), cpu_start_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  long result = syscall_usual(call);
  if (!has_tallies || thread->id != id) return result;
  *counter_of(thread, on_cpu) += read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start_ns;
  *counter_of(thread, elapsed) += read_clock_ns(CLOCK_MONOTONIC) - start_ns;
  return result;
}

bool syscall_run(Thread *thread, TargetAddress next) {
  const uint64_t *r = thread->registers.general;
  Syscall call = {thread, (int)r[RAX], {r[RDI], r[RSI], r[RDX], r[R10], r[R8], r[R9]}, next, .made = true};
  uint32_t number = (uint32_t)call.number;
  bool is_timed = run.plan.stand_in.times_syscalls && thread->region != RAW_REGION_UNCOUNTED;
  return count_and_run(&call, RAW_TALLY_SYSCALL, number,
                       steady_is_on() ? steady_syscall
                       : is_timed     ? run_timed
                                      : syscall_usual);
}

static long forward_32(Syscall *call) {
  SyscallOutcome outcome = switch_syscall_32(call->number, call->arguments);
  return outcome.made ? outcome.result : syscall_postpone(call);
}

static long refuse_32(Syscall *call) {
  engine_lock();
  process_warn(call->thread->process, RAW_GAP_NONE, "i386 system call %ld, made by int $0x80, was refused",
               call->number);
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
    handler = CALLS_32[i].as < 0 ? refuse_32 : syscall_handler(call.number = CALLS_32[i].as);
  }
  if (handler == sys_mmap) {
    call.arguments[3] |= MAP_32BIT;
    call.arguments[5] *= PAGE;
  }
  return count_and_run(&call, RAW_TALLY_SYSCALL_32, number, handler);
}
