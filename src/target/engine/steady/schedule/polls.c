// Each attempt is the program's own call, so the kernel checks its arguments and fills in its results.
#include "engine/steady/schedule/polls.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "engine/linux/call_site.h"
#include "engine/linux/user_memory.h"
#include "engine/steady/clocks.h"
#include "engine/steady/schedule/chains.h"
#include "engine/steady/schedule/waiting.h"
#include "engine/steady/schedule/watch.h"
#include "engine/steady/waits.h"

enum { SETS = 3, MAX_SET_BYTES = 8192, LISTENS_TO_FILES = CHANGE_FILES | CHANGE_OUTSIDE };

typedef struct {
  Wait wait;
  Syscall trial;
  long blocked;  // what the trial gives where the call would block
  size_t set_bytes;
  uint8_t (*sets)[MAX_SET_BYTES];  // of select, which clears them
} Poll;

static bool never(Wait *wait) {
  (void)wait;
  return false;
}

static void restore_sets(const Poll *poll) {
  for (size_t i = 0; i < SETS && poll->set_bytes; i++)
    if (poll->trial.arguments[1 + i]) memcpy((void *)poll->trial.arguments[1 + i], poll->sets[i], poll->set_bytes);
}

static bool try_call(Wait *wait) {
  Poll *poll = (Poll *)wait;
  Syscall trial = poll->trial;
  wait->result = syscall_forward(&trial);
  if (!trial.made || wait->result == -EINTR) return false;
  if (wait->result != poll->blocked) return true;
  if (clocks_now(trial.thread) >= wait->deadline_ns && !trial.thread->signal_pending) {
    wait->heard = 0;
    return true;
  }
  restore_sets(poll);
  return false;
}

static bool save_sets(Poll *poll) {
  int count = (int)poll->trial.arguments[0];
  poll->set_bytes = count > 0 ? ALIGN_UP((size_t)count, 64) / 8 : 0;
  for (size_t i = 0; i < SETS && poll->set_bytes; i++) {
    TargetAddress set = poll->trial.arguments[1 + i];
    if (set && (poll->set_bytes > MAX_SET_BYTES || !user_read(poll->sets[i], set, poll->set_bytes))) return false;
  }
  return true;
}

// Takes the mask out of the trial. False if the kernel will refuse it.
static bool take_mask(Poll *poll, int argument, bool is_indirect) {
  uint64_t *place = &poll->trial.arguments[argument], pair[2] = {*place, is_indirect ? 0 : place[1]};
  if (is_indirect && *place && !user_read(pair, *place, sizeof pair)) return false;
  if (!pair[0]) return true;
  *place = 0;
  poll->wait.mask_use = MASK_REPLACED;
  return pair[1] == sizeof(SignalMask) && user_read(&poll->wait.mask, pair[0], sizeof(SignalMask));
}

static bool may_refuse_at_once(TargetAddress operations, size_t count) {
  struct sembuf operation;
  for (size_t i = 0; i < count && user_read(&operation, operations + i * sizeof operation, sizeof operation); i++)
    if (operation.sem_flg & IPC_NOWAIT) return true;
  return false;
}

static bool is_wall_clock(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
}

// False for a call that the schedule leaves to the kernel.
static bool prepare_timed(Poll *poll) {
  Wait *wait = &poll->wait;
  const uint64_t *arguments = wait->call->arguments;
  switch (wait->call->number) {
    case SYS_clock_nanosleep:
    case SYS_nanosleep:
      wait->listens = 0;
      if (!call_site_is_fixed()) wait->attempt = never;  // or else a seccomp filter has a say
      if (wait->call->number == SYS_nanosleep) return arguments[0];
      return arguments[2] && is_wall_clock((clockid_t)arguments[0]);
    case SYS_pause:
    case SYS_rt_sigsuspend:
      wait->listens = 0;
      wait->attempt = never;
      return wait->call->number == SYS_pause || (arguments[0] && take_mask(poll, 0, false));
    case SYS_rt_sigtimedwait:
      wait->listens = CHANGE_PROCESSES | CHANGE_OUTSIDE;
      wait->mask_use = MASK_WIDENED;
      return user_read(&wait->mask, arguments[0], sizeof wait->mask);
    case SYS_ppoll:
      return take_mask(poll, 3, false);
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
      return take_mask(poll, 4, false);
    case SYS_select:
      return save_sets(poll);
    case SYS_pselect6:
      return save_sets(poll) && take_mask(poll, 5, true);
    case SYS_semop:
    case SYS_semtimedop:
      poll->trial.number = SYS_semtimedop;
      return !may_refuse_at_once(arguments[1], (unsigned)arguments[2]);
    default:
      return true;
  }
}

static void write_time_left(const Wait *wait, WaitEnd end) {
  const Syscall *call = wait->call;
  long number = call->number;
  bool is_sleep = number == SYS_nanosleep || (number == SYS_clock_nanosleep && !(call->arguments[1] & TIMER_ABSTIME));
  int argument = is_sleep && end == WAIT_INTERRUPTED              ? (number == SYS_nanosleep ? 1 : 3)
                 : number == SYS_select || number == SYS_pselect6 ? 4
                 : number == SYS_ppoll                            ? 2
                                                                  : 0;
  if (!argument || !call->arguments[argument]) return;
  struct timespec left = clocks_split(wait->deadline_ns - MIN(wait->deadline_ns, clocks_now(call->thread)));
  if (number == SYS_select) left.tv_nsec /= NS_PER_US;
  user_write(call->arguments[argument], &left, sizeof left);
}

long polls_timed(Syscall *call) {
  uint8_t sets[SETS][MAX_SET_BYTES];
  struct timespec zero = {0};
  Poll poll = {{call, try_call, .listens = LISTENS_TO_FILES}, *call, .sets = sets};
  Wait *wait = &poll.wait;
  if (!prepare_timed(&poll) || !waits_find_deadline(call, &wait->deadline_ns))
    return waiting_with_turn(call, waits_run, CALL_PATIENCE_MS);
  if (wait->mask_use == MASK_REPLACED && wait->deadline_ns <= clocks_now(call->thread)) return syscall_usual(call);
  poll.blocked = waits_remove_time_out(&poll.trial, &zero);
  WaitEnd end = waiting_run(wait);
  if (end == WAIT_UNSCHEDULED) return waits_run(call);
  if (wait->has_waited) write_time_left(wait, end);
  if (end == WAIT_INTERRUPTED)
    return waiting_interrupted(wait, call->number == SYS_mq_timedsend || call->number == SYS_mq_timedreceive);
  return end == WAIT_DONE ? wait->result : poll.blocked;
}

// waitid gives 0 either way, and the program may not want to know which child it was.
static bool try_waitid(Wait *wait) {
  Syscall *trial = &((Poll *)wait)->trial;
  siginfo_t found = {0};
  const uint64_t *arguments = trial->arguments;
  if (KERNEL(SYS_waitid, arguments[0], arguments[1], &found, arguments[3] | WNOWAIT, 0) == 0 && !found.si_pid)
    return false;
  return try_call(wait);
}

static bool try_record_lock(Wait *wait) { return try_call(wait) && wait->result != -EACCES; }

// Sets the flag. False if the program has set it itself.
static bool forbid_blocking(Poll *poll, int argument, uint64_t flag, long blocked) {
  poll->blocked = blocked;
  poll->trial.arguments[argument] |= flag;
  return !(poll->wait.call->arguments[argument] & flag);
}

// False for a call that does not block.
static bool prepare_flagged(Poll *poll) {
  uint64_t *arguments = poll->trial.arguments;
  switch (poll->trial.number) {
    case SYS_wait4:
      poll->wait.listens = CHANGE_PROCESSES | CHANGE_OUTSIDE;
      return forbid_blocking(poll, 2, WNOHANG, 0);
    case SYS_waitid:
      poll->wait.listens = CHANGE_PROCESSES | CHANGE_OUTSIDE;
      poll->wait.attempt = try_waitid;
      if (arguments[0] == P_PIDFD && (KERNEL(SYS_fcntl, arguments[1], F_GETFL) & O_NONBLOCK)) return false;
      return forbid_blocking(poll, 3, WNOHANG, 1);
    case SYS_flock:
      return forbid_blocking(poll, 1, LOCK_NB, -EWOULDBLOCK);
    case SYS_msgsnd:
      return forbid_blocking(poll, 3, IPC_NOWAIT, -EAGAIN);
    case SYS_msgrcv:
      return forbid_blocking(poll, 4, IPC_NOWAIT, -ENOMSG);
    default:
      if ((int)arguments[1] != F_SETLKW && (int)arguments[1] != F_OFD_SETLKW) return false;
      arguments[1] = (int)arguments[1] == F_SETLKW ? F_SETLK : F_OFD_SETLK;
      poll->wait.attempt = try_record_lock;
      poll->blocked = -EAGAIN;
      return true;
  }
}

// After a stall, the kernel can tell the program of a deadlock.
long polls_flagged(Syscall *call) {
  Thread *thread = call->thread;
  Poll poll = {{call, try_call, NEVER, .listens = LISTENS_TO_FILES | CHANGE_STALL}, *call, .blocked = 0};
  bool may_block = prepare_flagged(&poll);
  WaitEnd end = may_block ? waiting_run(&poll.wait) : WAIT_DONE;
  if (end == WAIT_UNSCHEDULED) return waiting_away(call, syscall_usual, RAW_VARIES_WAITS);
  if (end == WAIT_INTERRUPTED)
    return waiting_interrupted(&poll.wait, call->number != SYS_msgsnd && call->number != SYS_msgrcv);
  long result = may_block ? poll.wait.result : syscall_usual(call);
  if ((call->number == SYS_wait4 && result > 0) || (call->number == SYS_waitid && result == 0))
    chain_follow(thread, thread->steady.runner->children_chain);
  return result;
}
