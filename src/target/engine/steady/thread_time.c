// Keeps each thread's time.
#include "engine/steady/thread_time.h"

#include <sys/param.h>

#include "base/kernel.h"

uint64_t clocks_thread_ns(const Thread *thread) { return thread->clock + thread->steady.cpu_offset_ns; }

void clocks_begin_process(Thread *thread, uint64_t cpu_ns) {
  thread->steady.cpu_offset_ns += cpu_ns - clocks_thread_ns(thread);
  thread->steady.cpu_seen_ns = cpu_ns;
  thread->process->ended_threads_ns = 0;
  thread->steady.now_ns = __atomic_load_n(&raw.header->steady.now_ns, __ATOMIC_RELAXED);
}

void clocks_end_thread(Thread *thread) {
  clocks_now(thread);
  thread->process->ended_threads_ns += clocks_thread_ns(thread);
}

uint64_t clocks_process_ns(const Process *process) {
  uint64_t ns = process->ended_threads_ns;
  EACH_THREAD(thread) {
    if (thread->process == process) ns += clocks_thread_ns(thread);
  }
  return ns;
}

void clocks_reach(Thread *thread, uint64_t time_ns) {
  uint64_t *latest = &raw.header->steady.now_ns, seen = __atomic_load_n(latest, __ATOMIC_RELAXED);
  time_ns = MAX(time_ns, thread->steady.now_ns);
  while (seen < time_ns &&
         !__atomic_compare_exchange_n(latest, &seen, time_ns, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    continue;
  thread->steady.now_ns = MAX(time_ns, seen);
}

uint64_t clocks_now(Thread *thread) {
  SteadyThread *own = &thread->steady;
  uint64_t cpu_ns = clocks_thread_ns(thread);
  clocks_reach(thread, own->now_ns + (cpu_ns - own->cpu_seen_ns));
  own->cpu_seen_ns = cpu_ns;
  return own->now_ns;
}

uint64_t clocks_real_ns(clockid_t clock) {
  struct timespec now = {0};
  KERNEL(SYS_clock_gettime, clock, &now);
  return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}
