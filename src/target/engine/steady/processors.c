// Answers the calls about processors.
#include "engine/steady/processors.h"

#include <string.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "engine/linux/user_memory.h"
#include "engine/lock.h"
#include "engine/steady/notes.h"

enum { KERNEL_MASK_BYTES = 1024 };

unsigned processors_count(void) {
  if (run.plan.cpus.given) return (unsigned)MIN(MAX(run.plan.cpus.value, 1), PLAN_MAX_CPUS);
  return run.plan.parallel ? 0 : PLAN_DEFAULT_CPUS;
}

uint64_t processors_all(void) { return UINT64_MAX >> (PLAN_MAX_CPUS - MAX(processors_count(), 1)); }

static long answer_really(Syscall *call) {
  steady_note(RAW_VARIES_PROCESSORS);
  return syscall_usual(call);
}

// Reads a thread's choice, or with `is_new` sets it. That of a thread in another process is not kept.
static long exchange(const Syscall *call, uint64_t *chosen, bool is_new) {
  uint8_t real[KERNEL_MASK_BYTES];
  int tid = (int)call->arguments[0];
  if (KERNEL(SYS_sched_getaffinity, tid, sizeof real, real) == -ESRCH) return -ESRCH;
  engine_lock();
  EACH_THREAD(thread) {
    if (tid ? thread->tid != tid : thread != call->thread) continue;
    if (is_new) thread->steady.processors = *chosen;
    *chosen = thread->steady.processors;
  }
  engine_unlock();
  return 0;
}

long processors_get_affinity(Syscall *call) {
  if (!processors_count()) return answer_really(call);
  uint64_t chosen = processors_all();
  if (!(unsigned)call->arguments[1] || call->arguments[1] % sizeof chosen) return -EINVAL;
  if (exchange(call, &chosen, false)) return -ESRCH;
  return user_write(call->arguments[2], &chosen, sizeof chosen) ? (long)sizeof chosen : -EFAULT;
}

long processors_set_affinity(Syscall *call) {
  if (!processors_count()) return syscall_usual(call);
  uint64_t chosen = 0;
  if (!user_read(&chosen, call->arguments[2], MIN((unsigned)call->arguments[1], sizeof chosen))) return -EFAULT;
  chosen &= processors_all();
  return chosen ? exchange(call, &chosen, true) : -EINVAL;
}

long processors_getcpu(Syscall *call) {
  if (!processors_count()) return answer_really(call);
  long result = syscall_usual(call);
  unsigned answers[] = {(unsigned)__builtin_ctzll(call->thread->steady.processors), 0};  // and its node
  for (size_t i = 0; result == 0 && i < 2; i++)
    if (call->arguments[i]) memcpy((void *)call->arguments[i], &answers[i], sizeof *answers);
  return result;
}
