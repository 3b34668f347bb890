// Says which calls the schedule models. Any other is made with the turn, and may have changed any descriptor.
#include "engine/steady/schedule/calls.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/schedule/firing.h"
#include "engine/steady/schedule/futexes.h"
#include "engine/steady/schedule/lives.h"
#include "engine/steady/schedule/polls.h"
#include "engine/steady/schedule/transfers.h"
#include "engine/steady/schedule/turns.h"
#include "engine/steady/schedule/waiting.h"
#include "engine/steady/schedule/watch.h"
#include "engine/steady/waits.h"

// Each takes about what it really does, so that a loop of them comes to a deadline when it should.
enum { CALL_NS = 1000, YIELD_NS = 4000, PAUSE_NS = 50, PAUSES_PER_TURN = 64 };

static long yield(Syscall *call) {
  turns_charge(call->thread, YIELD_NS);
  call->thread->steady.turn_is_spent = true;
  return syscall_usual(call);
}

long scheduled_abandon(Syscall *call) {
  turns_abandon();
  if (call->thread->steady.runner) waiting_join(call->thread);
  return syscall_usual(call);
}

typedef enum {
  CHANGES,  // the default
  QUIET,    // nobody waits for what it does, or its handler tells them
  BRIEF,    // nor does it ever wait for another thread, though census may take long over it
  READING,  // and it has taken its time already
  SLOW,     // it may well block
} Habit;

static const struct {
  SyscallHandler *handler;
  Habit habit;
} CALLS[SYSCALL_NUMBERS] = {
    [SYS_futex] = {futexes_call, QUIET},
    [SYS_sched_yield] = {yield, BRIEF},

    [SYS_nanosleep] = {polls_timed, QUIET},
    [SYS_clock_nanosleep] = {polls_timed, QUIET},
    [SYS_pause] = {polls_timed, QUIET},
    [SYS_rt_sigsuspend] = {polls_timed, QUIET},
    [SYS_rt_sigtimedwait] = {polls_timed, QUIET},
    [SYS_poll] = {polls_timed, QUIET},
    [SYS_ppoll] = {polls_timed, QUIET},
    [SYS_select] = {polls_timed, QUIET},
    [SYS_pselect6] = {polls_timed, QUIET},
    [SYS_epoll_wait] = {polls_timed, QUIET},
    [SYS_epoll_pwait] = {polls_timed, QUIET},
    [SYS_epoll_pwait2] = {polls_timed, QUIET},
    [SYS_semop] = {polls_timed, CHANGES},
    [SYS_semtimedop] = {polls_timed, CHANGES},
    [SYS_mq_timedsend] = {polls_timed, CHANGES},
    [SYS_mq_timedreceive] = {polls_timed, CHANGES},
    [SYS_wait4] = {polls_flagged, QUIET},
    [SYS_waitid] = {polls_flagged, QUIET},
    [SYS_flock] = {polls_flagged, CHANGES},
    [SYS_fcntl] = {polls_flagged, CHANGES},
    [SYS_msgsnd] = {polls_flagged, CHANGES},
    [SYS_msgrcv] = {polls_flagged, CHANGES},

    [SYS_read] = {transfers_call, QUIET},
    [SYS_readv] = {transfers_call, QUIET},
    [SYS_preadv2] = {transfers_call, QUIET},
    [SYS_recvfrom] = {transfers_call, QUIET},
    [SYS_recvmsg] = {transfers_call, QUIET},
    [SYS_accept] = {transfers_call, QUIET},
    [SYS_accept4] = {transfers_call, QUIET},
    [SYS_write] = {transfers_call, QUIET},
    [SYS_writev] = {transfers_call, QUIET},
    [SYS_pwritev2] = {transfers_call, QUIET},
    [SYS_sendto] = {transfers_call, QUIET},
    [SYS_sendmsg] = {transfers_call, QUIET},
    [SYS_sendmmsg] = {transfers_call, QUIET},
    [SYS_connect] = {transfers_call, CHANGES},
    [SYS_sendfile] = {transfers_call, QUIET},
    [SYS_splice] = {transfers_call, QUIET},
    [SYS_tee] = {transfers_call, QUIET},
    [SYS_close] = {transfers_close, CHANGES},
    [SYS_close_range] = {firing_close, CHANGES},
    [SYS_dup2] = {transfers_close, CHANGES},
    [SYS_dup3] = {transfers_close, CHANGES},

    [SYS_kill] = {lives_signal, BRIEF},
    [SYS_tkill] = {lives_signal, BRIEF},
    [SYS_tgkill] = {lives_signal, BRIEF},
    [SYS_rt_sigqueueinfo] = {lives_signal, BRIEF},
    [SYS_rt_tgsigqueueinfo] = {lives_signal, BRIEF},
    [SYS_pidfd_send_signal] = {lives_signal, BRIEF},

    [SYS_ioctl] = {NULL, SLOW},
    [SYS_syslog] = {NULL, SLOW},
    [SYS_recvmmsg] = {NULL, SLOW},
    [SYS_vmsplice] = {NULL, SLOW},
    [SYS_futex_waitv] = {NULL, SLOW},
    [SYS_FUTEX_WAIT] = {NULL, SLOW},
    [SYS_io_getevents] = {NULL, SLOW},
    [SYS_io_pgetevents] = {NULL, SLOW},
    [SYS_io_uring_enter] = {NULL, SLOW},

    [SYS_clock_gettime] = {NULL, READING},
    [SYS_gettimeofday] = {NULL, READING},
    [SYS_time] = {NULL, READING},
    [SYS_mmap] = {NULL, BRIEF},
    [SYS_munmap] = {NULL, BRIEF},
    [SYS_mprotect] = {NULL, BRIEF},
    [SYS_mremap] = {NULL, BRIEF},
    [SYS_madvise] = {NULL, BRIEF},
    [SYS_brk] = {NULL, BRIEF},
    [SYS_clone] = {NULL, BRIEF},
    [SYS_clone3] = {NULL, BRIEF},
    [SYS_fork] = {NULL, BRIEF},
    [SYS_vfork] = {NULL, BRIEF},
    [SYS_execve] = {NULL, BRIEF},
    [SYS_execveat] = {NULL, BRIEF},
    [SYS_exit] = {NULL, BRIEF},
    [SYS_exit_group] = {NULL, BRIEF},
    [SYS_rt_sigaction] = {NULL, BRIEF},
    [SYS_rt_sigprocmask] = {NULL, BRIEF},
    [SYS_rt_sigreturn] = {NULL, BRIEF},
    [SYS_getpid] = {NULL, BRIEF},
    [SYS_gettid] = {NULL, BRIEF},
    [SYS_getrusage] = {NULL, BRIEF},
    [SYS_lseek] = {NULL, QUIET},
    [SYS_pread64] = {NULL, QUIET},
    [SYS_access] = {NULL, QUIET},
    [SYS_stat] = {NULL, QUIET},
    [SYS_fstat] = {NULL, QUIET},
    [SYS_lstat] = {NULL, QUIET},
    [SYS_newfstatat] = {NULL, QUIET},
    [SYS_statx] = {NULL, QUIET},
};

static Habit habit_of(long number) { return (unsigned long)number < SYSCALL_NUMBERS ? CALLS[number].habit : CHANGES; }

// That waits for its other end. It matters only where a timer is to end the wait.
static bool opens_fifo(const Syscall *call) {
  bool has_directory = call->number == SYS_openat;
  struct stat status;
  return (has_directory || call->number == SYS_open) && call->thread->steady.runner->timer_ns != NEVER &&
         KERNEL(SYS_newfstatat, has_directory ? (int)call->arguments[0] : AT_FDCWD, call->arguments[has_directory],
                &status, 0) == 0 &&
         S_ISFIFO(status.st_mode);
}

long scheduled_call(Syscall *call, SyscallHandler *usual) {
  Thread *thread = call->thread;
  if (!turns_holds(thread->steady.runner)) waiting_join(thread);
  Runner *self = thread->steady.runner;
  if (!self) return usual(call);
  self->calls++;
  Habit habit = habit_of(call->number);
  SyscallHandler *handler = (unsigned long)call->number < SYSCALL_NUMBERS ? CALLS[call->number].handler : NULL;
  if (habit == SLOW || opens_fifo(call)) return waiting_with_turn(call, usual, CALL_PATIENCE_MS);
  if (habit == CHANGES || habit == QUIET) self->patience_ms = CALL_PATIENCE_MS;
  return handler ? handler(call) : usual(call);
}

void scheduled_return(Syscall *call) {
  Thread *thread = call->thread;
  Runner *self = thread->steady.runner;
  if (!self->has_begun) return;  // a child of fork
  self->patience_ms = 0;
  self->calls++;
  if (!turns_holds(self)) waiting_join(thread);
  if (!thread->steady.runner) return;
  Habit habit = habit_of(call->number);
  uint64_t chain = chain_update(thread);
  if (habit == CHANGES || habit == SLOW) chain_announce(CHANGE_FILES, chain);
  turns_charge(thread, habit == READING ? 0 : CALL_NS);
}

void scheduled_end_turn(Thread *thread) {
  Runner *self = thread->steady.runner;
  thread->steady.turn_is_spent = false;
  if (!self) return;
  lives_begin(thread);
  if (self->has_begun && turns_holds(self))
    waiting_yield(thread);
  else
    waiting_join(thread);
}

void scheduled_pause(Thread *thread) {
  Runner *self = thread->steady.runner;
  if (!self) return;
  turns_charge(thread, PAUSE_NS);
  if (++self->pauses >= PAUSES_PER_TURN) thread->steady.turn_is_spent = true;
}
