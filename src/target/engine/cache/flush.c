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
#include "engine/translate/transfers.h"

enum { FOREIGN_PATIENCE = 20000 };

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
    if (inside->process != thread->process && (waits > FOREIGN_PATIENCE || KERNEL(SYS_kill, inside->tid, 0) == -ESRCH))
      inside->in_cache = 0;
    engine_unlock();
    KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, 0);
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
