// Locks for a few instructions' work, which a callout can take. They cost nothing until the program has a second
// thread.
//
// Never take the engine lock while holding one. A forked child finds them all free, so what they guard must stay
// usable if its holder stops at any point.
#pragma once

#include "base/kernel.h"

typedef uint32_t SpinLock;

typedef struct {
  uint32_t forks;  // between the program's start and this process, plus one. A held lock has this value.
  bool is_shared;  // by more than one thread
} HeapSharing;

extern HeapSharing heap_sharing;

static inline bool spin_try(SpinLock *lock) {
  return !heap_sharing.is_shared ||
         __atomic_exchange_n(lock, heap_sharing.forks, __ATOMIC_ACQUIRE) != heap_sharing.forks;
}

static inline void spin_lock(SpinLock *lock) {
  enum { SPINS = 50 };
  for (unsigned tries = 1; !spin_try(lock); tries++) {
    __asm__ volatile("pause");
    if (tries % SPINS == 0) KERNEL(SYS_sched_yield);
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes to it
static inline void spin_unlock(SpinLock *lock) { __atomic_store_n(lock, 0, __ATOMIC_RELEASE); }
