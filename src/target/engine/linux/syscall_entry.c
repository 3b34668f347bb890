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

typedef struct {
  int number, as;
} Call32;

// The i386 calls that the engine must know of. With no handler they are refused, since their structures differ.
static const Call32 CALLS_32[] = {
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

// With --reproducible it must also know of those that pass ids.
static const Call32 ID_CALLS_32[] = {{20, SYS_getpid}, {64, SYS_getppid}, {224, SYS_gettid},
                                     {37, SYS_kill},   {238, SYS_tkill},  {270, SYS_tgkill}};

static const Call32 *find_call_32(const Call32 *calls, size_t count, uint32_t number) {
  for (size_t i = 0; i < count; i++)
    if (calls[i].number == (int)number) return &calls[i];
  return NULL;
}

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
  const Call32 *known = find_call_32(CALLS_32, COUNT_OF(CALLS_32), number);
  if (!known && steady_is_on()) known = find_call_32(ID_CALLS_32, COUNT_OF(ID_CALLS_32), number);
  SyscallHandler *handler = !known ? forward_32 : known->as < 0 ? refuse_32 : syscall_handler(call.number = known->as);
  if (handler == sys_mmap) {
    call.arguments[3] |= MAP_32BIT;
    call.arguments[5] *= PAGE;
  } else if (known && known->as >= 0 && steady_is_on()) {
    handler = steady_syscall;
  }
  return count_and_run(&call, RAW_TALLY_SYSCALL_32, number, handler);
}
