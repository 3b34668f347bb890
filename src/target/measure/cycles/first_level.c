// Each way of a set names the place of its line's tag and stamp.
#include "measure/cycles/first_level.h"

#include <sys/param.h>

static uint32_t way_count(const CacheShape *shape) { return shape->sets * shape->ways; }

void first_level_start(FirstLevel *cache, const CacheShape *shape) {
  for (uint32_t way = 0; way < way_count(shape); way++) cache->places[way] = SLOTS + way;
}

static void empty_way(FirstLevel *cache, uint32_t set, uint32_t way) {
  uint32_t place = cache->places[way];
  cache->waiting[set] -= place >= SLOTS && cache->tags[place];
  cache->tags[place] = 0;
}

static void make_wait(FirstLevel *cache, uint32_t set, uint32_t first_way, uint32_t slot) {
  uint32_t way = first_way;
  while (cache->places[way] != slot) way++;
  cache->places[way] = SLOTS + way;
  cache->tags[SLOTS + way] = cache->tags[slot];
  cache->stamps[SLOTS + way] = cache->stamps[slot];
  cache->waiting[set]++;
}

bool first_level_fill_slot(FirstLevel *cache, const CacheShape *shape, uint64_t line, uint64_t stamp) {
  uint32_t slot = line % SLOTS, set = slot & (shape->sets - 1), first = set * shape->ways, end = first + shape->ways;
  if (!tag_of(line)) return true;  // a null pointer, which has no tag
  if (cache->tags[slot]) make_wait(cache, set, first, slot);
  uint32_t way = first;
  while (way < end && cache->tags[SLOTS + way] != tag_of(line)) way++;
  bool is_hit = way < end;
  if (!is_hit) way = first_level_oldest_way(cache, first, shape->ways);
  empty_way(cache, set, way);
  cache->places[way] = slot;
  cache->tags[slot] = tag_of(line);
  cache->stamps[slot] = stamp;
  return is_hit;
}

void first_level_drop(FirstLevel *cache, const CacheShape *shape, TargetAddress start, TargetAddress end) {
  for (uint32_t way = 0; way < way_count(shape); way++) {
    TargetAddress address = -cache->tags[cache->places[way]] >> TAG_BITS << shape->line_bits;
    if (address < start || address >= end) continue;
    empty_way(cache, way / shape->ways, way);
    cache->places[way] = SLOTS + way;
    cache->stamps[SLOTS + way] = 0;
  }
}

void first_level_catch_up(FirstLevel *cache, const CacheShape *shape) {
  for (uint32_t way = 0; way < way_count(shape); way++)
    cache->clock = MAX(cache->clock, cache->stamps[cache->places[way]]);
}
