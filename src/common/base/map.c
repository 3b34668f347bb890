// Open addressing with linear probing.
#include "base/map.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15u

static size_t home(const Map *map, uint64_t key) {
  return (size_t)(((key ^ key >> 32) * GOLDEN_RATIO) >> (64 - __builtin_ctzll(map->capacity)));
}

static MapSlot *probe(const Map *map, uint64_t key) {
  size_t i = home(map, key);
  while (map->slots[i].value && map->slots[i].key != key) i = (i + 1) & (map->capacity - 1);
  return &map->slots[i];
}

static void grow(Map *map) {
  Map old = *map;
  map->capacity = old.capacity ? 2 * old.capacity : 16;
  map->slots = memory_zeroed(map->capacity, sizeof *map->slots);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.slots[i].value) *probe(map, old.slots[i].key) = old.slots[i];
  free(old.slots);
}

uint64_t map_get(const Map *map, uint64_t key) { return map->count ? probe(map, key)->value : 0; }

void map_prefetch(const Map *map, uint64_t key) {
  if (map->count) __builtin_prefetch(&map->slots[home(map, key)]);
}

void map_put(Map *map, uint64_t key, uint64_t value) {
  assert(value);
  if (4 * (map->count + 1) > 3 * map->capacity) grow(map);
  MapSlot *slot = probe(map, key);
  map->count += !slot->value;
  *slot = (MapSlot){key, value};
}

void map_remove(Map *map, uint64_t key) {
  if (!map_get(map, key)) return;
  size_t mask = map->capacity - 1;
  size_t hole = (size_t)(probe(map, key) - map->slots);
  for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
    if (((i - home(map, map->slots[i].key)) & mask) < ((i - hole) & mask)) continue;
    map->slots[hole] = map->slots[i];
    hole = i;
  }
  map->slots[hole].value = 0;
  map->count--;
}

void map_clear(Map *map) {
  if (map->count) memset(map->slots, 0, map->capacity * sizeof *map->slots);
  map->count = 0;
}

void map_free(Map *map) {
  free(map->slots);
  *map = (Map){0};
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * GOLDEN_RATIO;
  return hash ^ hash >> 29;
}

uint64_t hash_bytes(const void *bytes, size_t size) {
  uint64_t hash = size;
  const uint8_t *next = bytes;
  uint64_t word;
  for (; size >= sizeof word; next += sizeof word, size -= sizeof word) {
    memcpy(&word, next, sizeof word);
    hash = mix(hash, word);
  }
  if (!size) return hash;
  for (word = 0; size--;) word = word << 8 | next[size];
  return mix(hash, word);
}

uint64_t hash_string(const char *string) { return hash_bytes(string, strlen(string)); }
