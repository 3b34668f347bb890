// Answers the calls that read a clock.
#include "engine/steady/clocks.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/steady/notes.h"
#include "engine/steady/timer_list.h"
#include "raw/regions.h"

// A reading takes time too, about what it really takes here, so a loop that watches the clock ends when it should.
enum { READING_NS = 250 };

// What is not counted may still choose, by the clock, how often the rest runs.
static void charge_reading(Thread *thread) {
  thread->steady.cpu_offset_ns += READING_NS;
  if (thread->region == RAW_REGION_UNCOUNTED)
    __atomic_fetch_add(&raw.header->steady.uncounted_readings, 1, __ATOMIC_RELAXED);
}

static uint64_t read_time(Thread *thread) {
  charge_reading(thread);
  clocks_now(thread);
  timers_catch_up(thread);
  return thread->steady.now_ns;
}

uint64_t clocks_read_ticks(Thread *thread) { return START_UPTIME_NS + read_time(thread); }

// `owner` is a pid or tid, or 0 for the caller's.
static bool read_cpu_clock(Thread *thread, int owner, bool of_thread, uint64_t *ns) {
  charge_reading(thread);
  bool found = !of_thread && (!owner || owner == KERNEL(SYS_getpid));
  engine_lock();
  if (found)
    *ns = thread->steady.process_seen_ns = MAX(clocks_process_ns(thread->process), thread->steady.process_seen_ns);
  EACH_THREAD(other) {
    if (!of_thread || (owner ? other->tid != owner : other != thread)) continue;
    *ns = clocks_thread_ns(other);
    found = true;
  }
  engine_unlock();
  return found;
}

bool clocks_read(Thread *thread, clockid_t clock, uint64_t *ns) {
  switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM:
    case CLOCK_TAI:
      *ns = START_DATE_NS + read_time(thread);
      return true;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM:
      *ns = START_UPTIME_NS + read_time(thread);
      return true;
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID:
      return read_cpu_clock(thread, 0, clock == CLOCK_THREAD_CPUTIME_ID, ns);
    default:
      return clock < 0 && (clock & CPU_CLOCK_KIND) != CLOCK_OF_DESCRIPTOR &&
             read_cpu_clock(thread, ~(clock >> CPU_CLOCK_BITS), clock & CPU_CLOCK_OF_THREAD, ns);
  }
}

static uint64_t read_known(Thread *thread, clockid_t clock) {
  uint64_t ns = 0;
  clocks_read(thread, clock, &ns);
  return ns;
}

bool clocks_join(int64_t seconds, int64_t fraction, uint64_t unit_ns, uint64_t *ns) {
  if (seconds < 0 || (uint64_t)fraction >= NS_PER_SECOND / unit_ns) return false;
  *ns = MIN((uint64_t)seconds, CLOCKS_MAX_NS / NS_PER_SECOND) * NS_PER_SECOND + (uint64_t)fraction * unit_ns;
  return true;
}

struct timespec clocks_split(uint64_t ns) {
  return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

static struct timeval split_microseconds(uint64_t ns) {
  return (struct timeval){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND / NS_PER_US)};
}

long clocks_gettime(Syscall *call) {
  uint64_t ns = 0;
  if (!clocks_read(call->thread, (clockid_t)call->arguments[0], &ns)) {
    steady_note(RAW_VARIES_MACHINE);
    return syscall_usual(call);
  }
  struct timespec time = clocks_split(ns);
  return user_write(call->arguments[1], &time, sizeof time) ? 0 : -EFAULT;
}

// In the rest, the kernel checks the arguments and fills in what is not a time.

long clocks_getres(Syscall *call) {
  long result = syscall_usual(call);
  if (result == 0 && call->arguments[1])
    memcpy((void *)call->arguments[1], &(struct timespec){0, 1}, sizeof(struct timespec));
  return result;
}

long clocks_gettimeofday(Syscall *call) {
  struct timeval time = split_microseconds(read_known(call->thread, CLOCK_REALTIME));
  long result = call->arguments[1] ? KERNEL(SYS_gettimeofday, 0, call->arguments[1]) : 0;
  return !call->arguments[0] || user_write(call->arguments[0], &time, sizeof time) ? result : -EFAULT;
}

long clocks_time(Syscall *call) {
  long seconds = clocks_split(read_known(call->thread, CLOCK_REALTIME)).tv_sec;
  return !call->arguments[0] || user_write(call->arguments[0], &seconds, sizeof seconds) ? seconds : -EFAULT;
}

long clocks_times(Syscall *call) {
  long result = syscall_usual(call);
  if (kernel_failed(result)) return result;
  struct tms *times = (struct tms *)call->arguments[0];
  if (times) {
    times->tms_utime = (clock_t)(read_known(call->thread, CLOCK_PROCESS_CPUTIME_ID) / NS_PER_TICK);
    times->tms_stime = 0;
    if (times->tms_cutime || times->tms_cstime) steady_note(RAW_VARIES_MACHINE);
  }
  return (long)(read_known(call->thread, CLOCK_MONOTONIC) / NS_PER_TICK);
}

long clocks_getrusage(Syscall *call) {
  long result = syscall_usual(call);
  if (result != 0) return result;
  steady_note(RAW_VARIES_MACHINE);  // the peak memory stays real, as does all that children used
  int who = (int)call->arguments[0];
  if (who == RUSAGE_CHILDREN) return 0;
  struct rusage *usage = (struct rusage *)call->arguments[1];
  uint64_t ns = read_known(call->thread, who == RUSAGE_THREAD ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID);
  *usage = (struct rusage){.ru_utime = split_microseconds(ns), .ru_maxrss = usage->ru_maxrss};
  return 0;
}

long clocks_sysinfo(Syscall *call) {
  long result = syscall_usual(call);
  if (result != 0) return result;
  struct sysinfo *system = (struct sysinfo *)call->arguments[0];
  system->uptime = clocks_split(read_known(call->thread, CLOCK_BOOTTIME)).tv_sec;
  memset(system->loads, 0, sizeof system->loads);
  return 0;
}
