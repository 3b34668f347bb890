// Follows the lives of threads, and routes system calls to the parts that hold them still.
#include "engine/steady/steady.h"

#include <asm/ioctls.h>
#include <linux/sched.h>
#include <termios.h>

#include "base/kernel.h"
#include "engine/cache/budget_tests.h"
#include "engine/measure.h"
#include "engine/steady/addresses.h"
#include "engine/steady/clocks.h"
#include "engine/steady/files.h"
#include "engine/steady/id_calls.h"
#include "engine/steady/id_words.h"
#include "engine/steady/ids.h"
#include "engine/steady/priority_locks.h"
#include "engine/steady/processors.h"
#include "engine/steady/random.h"
#include "engine/steady/schedule/calls.h"
#include "engine/steady/schedule/firing.h"
#include "engine/steady/schedule/lives.h"
#include "engine/steady/schedule/transfers.h"
#include "engine/steady/schedule/turns.h"
#include "engine/steady/system_files.h"
#include "engine/steady/timer_list.h"
#include "engine/steady/timers.h"
#include "engine/steady/waits.h"

enum { STANDARD_DESCRIPTORS = 3 };

static void thread_cloned(Thread *child, Thread *parent) {
  child->steady = (SteadyThread){.random = parent->steady.child_random,
                                 .now_ns = parent->steady.now_ns,
                                 .processors = parent->steady.processors,
                                 .own_id = parent->steady.child_id,
                                 .id_word = parent->steady.child_id_word};
  if (!lives_cloned(child, parent) && !(child->clone_flags & CLONE_VFORK))
    steady_note(child->clone_flags & CLONE_THREAD ? RAW_VARIES_THREADS : RAW_VARIES_PROCESSES);
}

static void thread_started(Thread *thread) { ids_assign_to_self(thread->steady.own_id); }

static void thread_forked(Thread *thread) {
  ids_assign_to_self(thread->steady.child_id);
  thread->steady.random = thread->steady.child_random;
  clocks_begin_process(thread, 0);
  timers_forget_uninherited();
  if (!lives_forked(thread)) steady_note(RAW_VARIES_PROCESSES);
}

static bool is_sent(const siginfo_t *info) {
  return info->si_code == SI_USER || info->si_code == SI_TKILL || info->si_code == SI_QUEUE;
}

static bool is_scheduled(const siginfo_t *info) {
  if (info->si_code == SI_TIMER || (info->si_signo == SIGALRM && info->si_code == SI_KERNEL)) return true;
  return (is_sent(info) || info->si_signo == SIGCHLD) && runners_had_pid(ids_real(info->si_pid));
}

static void handler_entered(Thread *thread, TargetAddress interrupted_rsp) {
  (void)interrupted_rsp;
  const siginfo_t *info = &thread->signal.info;
  bool is_own = is_sent(info) && ids_real(info->si_pid) == KERNEL(SYS_getpid);
  if (!thread->signal.is_fault && !is_own && !(thread->steady.runner && is_scheduled(info)))
    steady_note(RAW_VARIES_SIGNALS);
}

static const Measure EVENTS = {
    .thread_cloned = thread_cloned,
    .thread_started = thread_started,
    .thread_forked = thread_forked,
    .thread_ended = clocks_end_thread,
    .handler_entered = handler_entered,
};

void steady_start(Thread *thread, const LaunchSteady *inherited) {
  measure_add(&EVENTS);
  bool is_first = !inherited->processors;
  thread->steady.random = is_first ? random_mix(run.plan.seed.value) : inherited->random;
  thread->steady.processors = is_first ? processors_all() : inherited->processors;
  if (is_first && !run.plan.parallel) transfers_note_inherited();
  if (is_first) ids_start();
  if (inherited->runner)
    lives_after_exec(thread, inherited->runner);
  else if (raw.header->steady.schedule)
    runners_find_table();                                                    // for its ids
  if (budget_is_tested(BUDGET_AT_LOOP)) run.emulated_traits |= TRAIT_PAUSE;  // as in the code that is reused
  clocks_begin_process(thread, inherited->cpu_ns);
  struct termios settings;
  for (int descriptor = 0; descriptor < STANDARD_DESCRIPTORS; descriptor++)
    if (KERNEL(SYS_ioctl, descriptor, TCGETS, &settings) == 0) steady_note(RAW_VARIES_TERMINAL);
}

LaunchSteady steady_bequest(Thread *thread) {
  if (!steady_is_on()) return (LaunchSteady){0};
  clocks_now(thread);
  return (LaunchSteady){thread->steady.random, clocks_process_ns(thread->process), thread->steady.processors,
                        lives_before_exec(thread)};
}

void steady_exec_failed(Thread *thread) { lives_after_failed_exec(thread); }

void steady_go_native(Thread *thread) {
  if (!thread->steady.runner) return;
  turns_abandon();
  firing_give_up(thread);
}

void steady_fail_to_start(const LaunchSteady *inherited) {
  if (inherited->runner && (schedule || runners_find_table())) turns_abandon();
}

void steady_exit(Thread *thread, bool ends_process) { lives_exit(thread, ends_process); }

void steady_end_turn(Thread *thread) {
  scheduled_end_turn(thread);
  id_words_show(thread);
}

void steady_pause(Thread *thread) { scheduled_pause(thread); }

static long make_child(Syscall *call) {
  Thread *thread = call->thread;
  clocks_now(thread);
  uint64_t before = thread->steady.random;
  thread->steady.child_random = random_next(thread);
  if (!thread->steady.child_id) thread->steady.child_id = ids_reserve();
  thread->steady.child_id_word = thread->steady.child_id ? id_words_find(call) : 0;
  long result = lives_clone(call);
  if (!call->made) thread->steady.random = before;
  if (result > 0) ids_assign(thread->steady.child_id, (int)result);
  if (result >= 0) thread->steady.child_id = 0;
  return result;
}

static SyscallHandler *const HANDLERS[SYSCALL_NUMBERS] = {
    [SYS_clone] = make_child,
    [SYS_clone3] = make_child,
    [SYS_fork] = make_child,
    [SYS_vfork] = make_child,
    [SYS_ptrace] = scheduled_abandon,
    [SYS_userfaultfd] = scheduled_abandon,

    [SYS_mmap] = addresses_mmap,
    [SYS_munmap] = addresses_munmap,
    [SYS_mremap] = addresses_mremap,
    [SYS_shmat] = addresses_shmat,
    [SYS_shmdt] = addresses_shmdt,
    [SYS_brk] = addresses_brk,

    [SYS_getrandom] = random_getrandom,
    [SYS_read] = files_read,
    [SYS_pread64] = files_read,
    [SYS_readv] = files_read,
    [SYS_preadv] = files_read,
    [SYS_preadv2] = files_read,
    [SYS_sendfile] = files_splice,
    [SYS_splice] = files_splice,
    [SYS_open] = system_files_open,
    [SYS_openat] = system_files_open,
    [SYS_openat2] = system_files_open,

    [SYS_clock_gettime] = clocks_gettime,
    [SYS_clock_getres] = clocks_getres,
    [SYS_gettimeofday] = clocks_gettimeofday,
    [SYS_time] = clocks_time,
    [SYS_times] = clocks_times,
    [SYS_getrusage] = clocks_getrusage,
    [SYS_sysinfo] = clocks_sysinfo,

    [SYS_nanosleep] = waits_run,
    [SYS_clock_nanosleep] = waits_run,
    [SYS_futex] = priority_locks_futex,
    [SYS_futex_waitv] = waits_run,
    [SYS_FUTEX_WAIT] = waits_run,
    [SYS_poll] = waits_run,
    [SYS_ppoll] = waits_run,
    [SYS_select] = waits_run,
    [SYS_pselect6] = waits_run,
    [SYS_epoll_wait] = waits_run,
    [SYS_epoll_pwait] = waits_run,
    [SYS_epoll_pwait2] = waits_run,
    [SYS_rt_sigtimedwait] = waits_run,
    [SYS_semtimedop] = waits_run,
    [SYS_mq_timedsend] = waits_run,
    [SYS_mq_timedreceive] = waits_run,
    [SYS_io_getevents] = waits_run,
    [SYS_io_pgetevents] = waits_run,
    [SYS_io_uring_enter] = waits_in_real_time,
    [SYS_accept] = waits_on_socket,
    [SYS_accept4] = waits_on_socket,
    [SYS_recvfrom] = waits_on_socket,
    [SYS_recvmsg] = waits_on_socket,
    [SYS_recvmmsg] = waits_on_socket,

    [SYS_alarm] = timers_alarm,
    [SYS_setitimer] = timers_setitimer,
    [SYS_timer_create] = timers_create,
    [SYS_timer_getoverrun] = timers_getoverrun,
    [SYS_timer_delete] = timers_delete,
    [SYS_timer_settime] = timers_settime,
    [SYS_timerfd_settime] = timers_settime,
    [SYS_getitimer] = timers_gettime,
    [SYS_timer_gettime] = timers_gettime,
    [SYS_timerfd_gettime] = timers_gettime,

    [SYS_sched_getaffinity] = processors_get_affinity,
    [SYS_sched_setaffinity] = processors_set_affinity,
    [SYS_getcpu] = processors_getcpu,
};

// Calls whose answers stay the kernel's, though they may differ in another run.
static void note_real_answer(const Syscall *call) {
  switch (call->number) {
    case SYS_statfs:
    case SYS_fstatfs:
      steady_note(RAW_VARIES_FILE_SYSTEMS);
      break;
    case SYS_uname:
    case SYS_sysinfo:
    case SYS_adjtimex:
    case SYS_clock_adjtime:
    case SYS_perf_event_open:
      steady_note(RAW_VARIES_MACHINE);
      break;
    case SYS_wait4:
      if (call->arguments[3]) steady_note(RAW_VARIES_MACHINE);  // what the child used
      break;
    case SYS_getdents:
    case SYS_getdents64:
      steady_note(RAW_VARIES_FOLDERS);
      break;
    case SYS_stat:
    case SYS_lstat:
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_statx:
      steady_note(RAW_VARIES_FILE_TIMES);
      break;
    default:
      break;
  }
}

static void note_id(const Syscall *call, long id) {
  long number = call->number;
  RawProcess *record = call->thread->process->record;
  if (number == SYS_getpid && record) record->shown_pid = (uint32_t)id;
  if ((number == SYS_getpid || number == SYS_getppid || number == SYS_gettid || number == SYS_getpgrp ||
       number == SYS_getpgid || number == SYS_getsid) &&
      id > 1 && (unsigned long)(id - RAW_FIRST_ID) >= RAW_IDS)
    steady_note(RAW_VARIES_IDS);
}

static long run_with_real_ids(Syscall *call) {
  SyscallHandler *handler = (unsigned long)call->number < SYSCALL_NUMBERS ? HANDLERS[call->number] : NULL;
  if (!handler) handler = syscall_usual;
  note_real_answer(call);
  long result = call->thread->steady.runner ? scheduled_call(call, handler) : handler(call);
  if (call->thread->steady.runner) scheduled_return(call);
  return result;
}

long steady_syscall(Syscall *call) {
  id_words_restore(call);
  long result = id_calls_run(call, run_with_real_ids);
  note_id(call, result);
  return result;
}
