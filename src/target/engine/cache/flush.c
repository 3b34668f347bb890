// Empties the cache when it fills or its code must go.
#include "engine/cache/flush.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/kernel.h"
#include "engine/cache/cut.h"
#include "engine/cache/invalidate.h"
#include "engine/cache/lookup.h"
#include "engine/counters.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/process.h"
#include "engine/translate/transfers.h"

enum { NAP_NS = 50000, MAX_NAPS = 20000, CALLOUT_NAPS = 200 };

static uint32_t last_flush = 1;
static bool flushing;

static bool start_afresh(void) {
  if (!cache_empty_areas()) return false;
  lookup_place();
  transfers_emit_shared();
  lookup_clear();
  return true;
}

void cache_inherit(void) {
  cache_place_areas();
  transfers_bind_shared();
}

bool cache_init(void) {
  if (cache.base) return cache_reserve();
  cache_place_areas();
  cache.base = zone_start(ZONE_CACHE);
  return start_afresh();
}

bool cache_is_flushing(void) { return flushing; }

static Thread *other_thread_in_cache(void) {
  EACH_THREAD(thread) {
    if (thread != thread_current() && __atomic_load_n(&thread->in_cache, __ATOMIC_SEQ_CST)) return thread;
  }
  return NULL;
}

void cache_request_flush(void) {
  if (flushing) return;
  flushing = true;
  cache_new_generation();
  if (other_thread_in_cache()) invalidate_everything();
}

static void nap(void) { KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, 0); }

static bool is_halted(const Thread *thread) {
  return !__atomic_load_n(&thread->in_cache, __ATOMIC_SEQ_CST) ||
         __atomic_load_n(&thread->awaits_lock, __ATOMIC_ACQUIRE);
}

bool cache_is_left_by(const Thread *thread) {
  return is_halted(thread) || __atomic_load_n(&thread->in_callout, __ATOMIC_ACQUIRE);
}

// A thread in a callout may be waiting for another, which waits for the lock.
void cache_halt_others(const Thread *thread) {
  if (thread->process->threads == 1) return;
  cache_new_generation();
  if (other_thread_in_cache()) invalidate_everything();
  int naps = 0;
  EACH_THREAD(other) {
    if (other == thread || other->process != thread->process) continue;
    for (; naps < MAX_NAPS && !(naps < CALLOUT_NAPS ? is_halted(other) : cache_is_left_by(other)); naps++) nap();
  }
}

void cache_require_precision(Precision precision) {
  if (cache.precision >= precision) return;
  cache.precision = precision;
  cache_request_flush();
}

static void flush(void) {
  entries_forget();
  units_forget();
  cuts_forget();
  invalidate_forget();
  arena_free(&cache.arena);
  flushing = false;
  cache_new_generation();
  last_flush = cache_generation();
  counters_restart();
  if (!start_afresh()) engine_die("out of memory for translated code");
}

void cache_catch_up(Thread *thread) {
  for (int waits = 0; flushing; waits++) {
    Thread *inside = other_thread_in_cache();
    if (!inside) {
      flush();
      break;
    }
    // Another process that shares this memory may have been killed in the cache.
    if (inside->process != thread->process && (waits > MAX_NAPS || KERNEL(SYS_kill, inside->tid, 0) == -ESRCH))
      inside->in_cache = 0;
    engine_unlock();
    nap();
    engine_lock();
  }
  uint32_t generation = cache_generation();
  if (thread->generation == generation) return;
  if (thread->generation < last_flush) {
    memset(thread->recent, 0, sizeof thread->recent);
    for (size_t i = 0; i < RING_ENTRIES; i++) thread->ring[i] = cache.return_unpaired;
    MEASURES_TELL(cache_caught_up, thread);
  }
  counters_attach(thread);
  MEASURES_TELL(thread_returning, thread);
  thread->generation = generation;
}

bool cache_has_room(void) { return cache_reserve() && !counters_nearly_exhausted() && !invalidate_has_left_waste(); }

void cache_make_way(Thread *thread, TargetAddress start, size_t size) {
  if (!lookup_yield_place(start, size)) return;
  cache_request_flush();
  cache_catch_up(thread);
}
