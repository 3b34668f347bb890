// A wait that runs out takes exactly its time-out, and one that gets what it waited for takes no time.
#include "engine/steady/waits.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/steady/clocks.h"
#include "engine/steady/notes.h"

typedef enum { NO_TIME_OUT, MILLISECONDS, TIMEVAL, TIMESPEC, DEADLINE } Form;

typedef struct {
  Form form;
  int argument;
  long result;      // when it has run out
  clockid_t clock;  // of a deadline
} TimeOut;

static TimeOut futex_time_out(int operation) {
  clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return (TimeOut){TIMESPEC, 3, -ETIMEDOUT, 0};
    case FUTEX_LOCK_PI:
      return (TimeOut){DEADLINE, 3, -ETIMEDOUT, CLOCK_REALTIME};
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI2:
      return (TimeOut){DEADLINE, 3, -ETIMEDOUT, clock};
    default:
      return (TimeOut){0};
  }
}

static TimeOut time_out_of(const Syscall *call) {
  const uint64_t *arguments = call->arguments;
  switch (call->number) {
    case SYS_nanosleep:
      return (TimeOut){TIMESPEC, 0, 0, 0};
    case SYS_clock_nanosleep:
      return (TimeOut){arguments[1] & TIMER_ABSTIME ? DEADLINE : TIMESPEC, 2, 0, (clockid_t)arguments[0]};
    case SYS_futex:
      return futex_time_out((int)arguments[1]);
    case SYS_futex_waitv:
      return (TimeOut){DEADLINE, 3, -ETIMEDOUT, (clockid_t)arguments[4]};
    case SYS_FUTEX_WAIT:
      return (TimeOut){DEADLINE, 4, -ETIMEDOUT, (clockid_t)arguments[5]};
    case SYS_poll:
      return (TimeOut){MILLISECONDS, 2, 0, 0};
    case SYS_ppoll:
      return (TimeOut){TIMESPEC, 2, 0, 0};
    case SYS_select:
      return (TimeOut){TIMEVAL, 4, 0, 0};
    case SYS_pselect6:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
      return (TimeOut){TIMESPEC, 4, 0, 0};
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return (TimeOut){MILLISECONDS, 3, 0, 0};
    case SYS_epoll_pwait2:
      return (TimeOut){TIMESPEC, 3, 0, 0};
    case SYS_rt_sigtimedwait:
      return (TimeOut){TIMESPEC, 2, -EAGAIN, 0};
    case SYS_semtimedop:
      return (TimeOut){TIMESPEC, 3, -EAGAIN, 0};
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
      return (TimeOut){DEADLINE, 4, -ETIMEDOUT, CLOCK_REALTIME};
    default:
      return (TimeOut){0};
  }
}

// False if the call waits for ever, or will be refused.
static bool read_span(const Syscall *call, TimeOut time_out, uint64_t *span_ns) {
  uint64_t argument = call->arguments[time_out.argument], now_ns = 0;
  if (time_out.form == MILLISECONDS) {
    *span_ns = (uint64_t)(uint32_t)argument * NS_PER_MS;
    return (int)argument >= 0;
  }
  int64_t parts[2];
  if (time_out.form == NO_TIME_OUT || !argument || !user_read(parts, argument, sizeof parts)) return false;
  if (time_out.form == TIMEVAL && parts[0] >= 0 && parts[0] < INT32_MAX && parts[1] > 0) {  // select carries over
    parts[0] += parts[1] / (NS_PER_SECOND / NS_PER_US);
    parts[1] %= NS_PER_SECOND / NS_PER_US;
  }
  if (!clocks_join(parts[0], parts[1], time_out.form == TIMEVAL ? NS_PER_US : 1, span_ns)) return false;
  if (time_out.form == DEADLINE && !clocks_read(call->thread, time_out.clock, &now_ns)) return false;
  *span_ns -= MIN(*span_ns, now_ns);
  return true;
}

bool waits_find_deadline(const Syscall *call, uint64_t *deadline_ns) {
  TimeOut time_out = time_out_of(call);
  uint64_t span_ns;
  bool is_limited = read_span(call, time_out, &span_ns);
  *deadline_ns = is_limited ? clocks_now(call->thread) + span_ns : UINT64_MAX;
  return is_limited || time_out.form <= MILLISECONDS || !call->arguments[time_out.argument];
}

long waits_remove_time_out(Syscall *call, struct timespec *zero) {
  TimeOut time_out = time_out_of(call);
  if (time_out.form) call->arguments[time_out.argument] = time_out.form == MILLISECONDS ? 0 : (uint64_t)zero;
  return time_out.result;
}

long waits_run(Syscall *call) {
  Thread *thread = call->thread;
  TimeOut time_out = time_out_of(call);
  uint64_t span_ns;
  if (time_out.form == NO_TIME_OUT) clocks_now(thread);  // for the threads that this one wakes
  if (!read_span(call, time_out, &span_ns)) return syscall_usual(call);

  uint64_t start_ns = clocks_now(thread), real_start_ns = clocks_real_ns(CLOCK_MONOTONIC);
  uint64_t *argument = &call->arguments[time_out.argument], original = *argument;
  struct timespec deadline;
  if (time_out.form == DEADLINE) {
    deadline = clocks_split(clocks_real_ns(time_out.clock) + span_ns);
    *argument = (uint64_t)&deadline;
  }
  long result = syscall_usual(call);
  *argument = original;
  if (result == time_out.result) clocks_reach(thread, start_ns + span_ns);
  // Or else a wait that signals keep interrupting would never end.
  if (result == -EINTR) clocks_reach(thread, start_ns + MIN(span_ns, clocks_real_ns(CLOCK_MONOTONIC) - real_start_ns));
  return result;
}

long waits_on_socket(Syscall *call) {
  uint64_t socket = call->arguments[0], start_ns = clocks_now(call->thread), span_ns;
  bool has_flags = call->number == SYS_recvfrom || call->number == SYS_recvmmsg || call->number == SYS_recvmsg;
  bool returns_at_once = has_flags && (call->arguments[call->number == SYS_recvmsg ? 2 : 3] & MSG_DONTWAIT);
  steady_note(RAW_VARIES_SOCKETS);
  long result = syscall_usual(call);
  if (result != -EAGAIN || returns_at_once || (KERNEL(SYS_fcntl, socket, F_GETFL) & O_NONBLOCK)) return result;
  struct timeval limit = {0};
  KERNEL(SYS_getsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &limit, &(socklen_t){sizeof limit});
  if (clocks_join(limit.tv_sec, limit.tv_usec, NS_PER_US, &span_ns)) clocks_reach(call->thread, start_ns + span_ns);
  return result;
}

long waits_in_real_time(Syscall *call) {
  uint64_t start_ns = clocks_now(call->thread), real_start_ns = clocks_real_ns(CLOCK_MONOTONIC);
  steady_note(RAW_VARIES_TIMERS);
  long result = syscall_usual(call);
  clocks_reach(call->thread, start_ns + clocks_real_ns(CLOCK_MONOTONIC) - real_start_ns);
  return result;
}
