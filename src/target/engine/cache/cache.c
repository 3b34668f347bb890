// Maps the cache's areas, and empties them when they fill or their code must go.
#include "engine/cache/cache.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/kernel.h"
#include "engine/cache/entry.h"
#include "engine/cache/invalidate.h"
#include "engine/cache/lookup.h"
#include "engine/cache/unit.h"
#include "engine/counters.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/reuse/kept.h"
#include "engine/translate/transfers.h"

enum { UNIT_ROOM = 512 << 10, FOREIGN_PATIENCE = 20000 };

static const size_t AREA_MIB[AREA_COUNT] = {[AREA_TRACES] = 256, [AREA_HOT] = 128, [AREA_STUBS] = 256};

KEPT Cache cache;
static Growing memory[AREA_COUNT];
static uint32_t generation = 1, last_flush = 1;
static bool flushing;

static uint8_t *area_start(Area area) {
  uint8_t *start = zone_start(ZONE_CACHE);
  for (Area before = 0; before < area; before++) start += MEBIBYTES(AREA_MIB[before]);
  return start;
}

MemoryRange cache_pages(Area area) {
  uint8_t *start = area_start(area);
  return (MemoryRange){start, cache.base ? ALIGN_UP((size_t)(cache.areas[area].at - start), PAGE) : 0};
}

static bool reserve(Area area) {
  memory[area].next = cache.areas[area].at;
  if (!growing_reserve(&memory[area], measures_emit_before ? 2 * UNIT_ROOM : UNIT_ROOM)) return false;
  cache.areas[area].limit = memory[area].mapped;
  return true;
}

bool cache_reserve(void) {
  for (Area area = 0; area < AREA_COUNT; area++)
    if (!reserve(area)) return false;
  bool stubs_half_full = cache.areas[AREA_STUBS].at > area_start(AREA_STUBS) + MEBIBYTES(AREA_MIB[AREA_STUBS] / 2);
  return !stubs_half_full && !counters_nearly_exhausted();  // dropping every unit needs the other half
}

void cache_reserve_stubs(void) {
  if (!reserve(AREA_STUBS)) engine_die("out of memory for translated code");
}

static bool start_afresh(void) {
  for (Area area = 0; area < AREA_COUNT; area++) cache.areas[area].at = area_start(area) + 64;  // no offset is 0
  if (!cache_reserve()) return false;
  lookup_place();
  transfers_emit_shared();
  lookup_clear();
  return true;
}

static void place_areas(void) {
  for (Area area = 0; area < AREA_COUNT; area++)
    memory[area] = growing_after(cache_pages(area), area_start(area + 1), PROT_READ | PROT_WRITE | PROT_EXEC);
}

void cache_inherit(void) {
  place_areas();
  transfers_bind_shared();
}

bool cache_init(void) {
  if (cache.base) return cache_reserve();
  place_areas();
  cache.base = zone_start(ZONE_CACHE);
  return start_afresh();
}

bool cache_contains(uint64_t address) { return address - (uint64_t)cache.base < zone_size(ZONE_CACHE); }

uint32_t cache_generation(void) { return __atomic_load_n(&generation, __ATOMIC_SEQ_CST); }
void cache_new_generation(void) { __atomic_add_fetch(&generation, 1, __ATOMIC_SEQ_CST); }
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
  invalidate_forget();
  arena_free(&cache.arena);
  flushing = false;
  cache_new_generation();
  last_flush = generation;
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
