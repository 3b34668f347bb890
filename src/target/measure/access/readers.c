// Each side sets its own flag before it reads the other's, so a reader writes to no cache line that is shared.
#include "measure/access/readers.h"

#include "base/kernel.h"

static bool are_allowed;

bool readers_enter(Stream *stream) {
  __atomic_store_n(&stream->is_reading, true, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&are_allowed, __ATOMIC_SEQ_CST)) return true;
  readers_leave(stream);
  return false;
}

void readers_leave(Stream *stream) { __atomic_store_n(&stream->is_reading, false, __ATOMIC_RELEASE); }

void readers_stop(void) {
  if (!are_allowed) return;
  __atomic_store_n(&are_allowed, false, __ATOMIC_SEQ_CST);
  EACH_THREAD(thread) {
    while (thread->accesses && __atomic_load_n(&thread->accesses->is_reading, __ATOMIC_SEQ_CST))
      KERNEL(SYS_sched_yield);
  }
}

void readers_allow(void) {
  if (!are_allowed) __atomic_store_n(&are_allowed, true, __ATOMIC_RELEASE);
}

void readers_forget(void) { are_allowed = false; }
