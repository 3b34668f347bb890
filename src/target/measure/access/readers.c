// Each side sets its own flag before it reads the other's, so a reader writes to no cache line that is shared.
#include "measure/access/readers.h"

#include "base/kernel.h"
#include "base/vector.h"

static bool are_allowed;
static VECTOR(DrainFlag *) flags;

void readers_add(DrainFlag *flag) { VECTOR_PUSH(&flags, flag); }

void readers_remove(const DrainFlag *flag) {
  VECTOR_EACH(each, &flags) {
    if (*each != flag) continue;
    *each = flags.items[--flags.count];
    return;
  }
}

bool readers_enter(DrainFlag *flag) {
  __atomic_store_n(&flag->is_reading, true, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&are_allowed, __ATOMIC_SEQ_CST)) return true;
  readers_leave(flag);
  return false;
}

void readers_leave(DrainFlag *flag) { __atomic_store_n(&flag->is_reading, false, __ATOMIC_RELEASE); }

void readers_stop(void) {
  if (!are_allowed) return;
  __atomic_store_n(&are_allowed, false, __ATOMIC_SEQ_CST);
  VECTOR_EACH(flag, &flags) {
    while (__atomic_load_n(&(*flag)->is_reading, __ATOMIC_SEQ_CST)) KERNEL(SYS_sched_yield);
  }
}

void readers_allow(void) {
  if (!are_allowed) __atomic_store_n(&are_allowed, true, __ATOMIC_RELEASE);
}

void readers_forget(void) { are_allowed = false; }
