// The table is an extent of the raw file.
#include "engine/steady/schedule/runners.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/linux/limits.h"
#include "engine/steady/thread_time.h"

#define TABLE_BYTES ALIGN_UP(sizeof(Schedule), PAGE)

Schedule *schedule;

bool runners_make_table(void) {
  void *place = thread_take_area();
  uint64_t offset = place ? raw_writer_map_extent(&raw, place, TABLE_BYTES) : 0;
  if (!offset) return false;
  raw.header->steady.schedule = offset;
  schedule = place;
  return true;
}

bool runners_find_table(void) {
  void *place = thread_take_area();
  long file = place ? KERNEL(SYS_open, run.raw_path, O_RDWR | O_CLOEXEC) : -1, result;
  if (file < 0) return false;
  do
    result = KERNEL(SYS_mmap, place, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                    raw.header->steady.schedule);
  while (!limits_charge(result, TABLE_BYTES));
  KERNEL(SYS_close, file);
  if (!kernel_failed(result)) schedule = place;
  return schedule;
}

Runner *runners_add(void) {
  for (uint32_t i = 0; i < MAX_RUNNERS; i++) {
    Runner *runner = &schedule->runners[i];
    if (runner->state != RUNNER_FREE) continue;
    *runner = (Runner){.state = RUNNER_READY, .ticket = ++schedule->tickets, .timer_ns = NEVER};
    if (schedule->count <= i) schedule->count = i + 1;
    return runner;
  }
  return NULL;
}

void runners_remove(Runner *runner) {
  runner->state = RUNNER_FREE;
  runner->tid = 0;
  while (schedule->count && runner_of((uint16_t)schedule->count)->state == RUNNER_FREE) schedule->count--;
}

void runner_identify(Runner *runner) {
  runner->pid = (int)KERNEL(SYS_getpid);
  runner->tid = (int)KERNEL(SYS_gettid);
  runner->parent_pid = (int)KERNEL(SYS_getppid);
  unsigned bit = (unsigned)runner->pid % PID_BITS;
  __atomic_fetch_or(&schedule->pids[bit / 8], 1 << bit % 8, __ATOMIC_RELAXED);
}

bool runners_had_pid(int pid) {
  unsigned bit = (unsigned)pid % PID_BITS;
  return pid > 0 && schedule->pids[bit / 8] >> bit % 8 & 1;
}

void runners_call(int pid) {
  EACH_RUNNER(runner) {
    if (runner_is_present(runner) && (!pid || runner->pid == pid)) runner->is_called = true;
  }
}

void runner_release_parent(Runner *runner) {
  Runner *parent = runner_of(runner->vfork_parent);
  runner->vfork_parent = 0;
  if (!parent || parent->state != RUNNER_VFORKED) return;
  parent->chain = runner->chain;
  parent->is_called = true;
  parent->state = RUNNER_READY;
}

void runner_ring(Runner *runner) {
  __atomic_add_fetch(&runner->bell, 1, __ATOMIC_SEQ_CST);
  KERNEL(SYS_futex, &runner->bell, FUTEX_WAKE, 1);
}

bool runner_nap(Runner *runner, uint32_t bell, uint64_t span_ns) {
  struct timespec span = {(time_t)(span_ns / NS_PER_SECOND), (long)(span_ns % NS_PER_SECOND)};
  return KERNEL(SYS_futex, &runner->bell, FUTEX_WAIT, bell, &span) == -ETIMEDOUT;
}
