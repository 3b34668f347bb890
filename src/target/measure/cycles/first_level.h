// The first-level caches, for what inserted code does not do itself.
#pragma once

#include <sys/param.h>

#include "measure/cycles/core.h"

void first_level_start(FirstLevel *cache, const CacheShape *shape);
void first_level_drop(FirstLevel *cache, const CacheShape *shape, TargetAddress start, TargetAddress end);
// For a thread that has left a block before its last access.
void first_level_catch_up(FirstLevel *cache, const CacheShape *shape);

static inline uint64_t first_level_age(const FirstLevel *cache, uint32_t first, uint32_t way) {
  return cache->stamps[cache->places[first + way]] * MACHINE_MAX_WAYS + way;
}

static inline uint32_t first_level_oldest_way(const FirstLevel *cache, uint32_t first, uint32_t ways) {
  uint64_t even = first_level_age(cache, first, ways - 1), odd = even;
#pragma GCC unroll 4
  for (uint32_t way = 0; way + 1 < ways; way += 2) {
    even = MIN(even, first_level_age(cache, first, way));
    odd = MIN(odd, first_level_age(cache, first, way + 1));
  }
  return first + (uint32_t)(MIN(even, odd) % MACHINE_MAX_WAYS);
}

// For first_level_touch, where lines wait for slots or will have to.
bool first_level_fill_slot(FirstLevel *cache, const CacheShape *shape, uint64_t line, uint64_t stamp);

// Returns whether the line was there. It is now, and in its slot.
static inline bool first_level_touch(FirstLevel *cache, const CacheShape *shape, uint64_t line, uint64_t stamp) {
  uint32_t slot = line % SLOTS;
  if (cache->tags[slot] == tag_of(line)) {
    cache->stamps[slot] = stamp;
    return true;
  }
  if (cache->tags[slot] || cache->waiting[slot & (shape->sets - 1)] || !tag_of(line))
    return first_level_fill_slot(cache, shape, line, stamp);
  uint32_t way = first_level_oldest_way(cache, (slot & (shape->sets - 1)) * shape->ways, shape->ways);
  cache->tags[cache->places[way]] = 0;
  cache->places[way] = slot;
  cache->tags[slot] = tag_of(line);
  cache->stamps[slot] = stamp;
  return false;
}
