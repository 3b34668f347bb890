// Maps the cache's areas as they fill.
#include "engine/cache/cache.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "engine/lock.h"
#include "engine/measure.h"
#include "engine/reuse/kept.h"

enum { UNIT_ROOM = 512 << 10 };

static const size_t AREA_MIB[AREA_COUNT] = {[AREA_TRACES] = 256, [AREA_HOT] = 128, [AREA_STUBS] = 256};

KEPT Cache cache;
static Growing memory[AREA_COUNT];
static uint32_t generation = 1;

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
  // Dropping every unit needs half of the stubs.
  return cache.areas[AREA_STUBS].at <= area_start(AREA_STUBS) + MEBIBYTES(AREA_MIB[AREA_STUBS] / 2);
}

void cache_reserve_stubs(void) {
  if (!reserve(AREA_STUBS)) engine_die("out of memory for translated code");
}

bool cache_empty_areas(void) {
  for (Area area = 0; area < AREA_COUNT; area++) cache.areas[area].at = area_start(area) + 64;  // no offset is 0
  return cache_reserve();
}

void cache_place_areas(void) {
  for (Area area = 0; area < AREA_COUNT; area++)
    memory[area] = growing_after(cache_pages(area), area_start(area + 1), PROT_READ | PROT_WRITE | PROT_EXEC);
}

bool cache_contains(uint64_t address) { return address - (uint64_t)cache.base < zone_size(ZONE_CACHE); }

uint32_t cache_generation(void) { return __atomic_load_n(&generation, __ATOMIC_SEQ_CST); }
void cache_new_generation(void) { __atomic_add_fetch(&generation, 1, __ATOMIC_SEQ_CST); }

void emit_exit(Emitter *e, HeapReference reason, CacheAddress routine) {
  emit_store_constant_32(e, at_gs(offsetof(Thread, exit)), reason);
  emit_branch(e, ALWAYS, routine);
}
