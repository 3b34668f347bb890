// A hash map from 64-bit keys to nonzero 64-bit values. A zeroed one is empty.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t key;
  uint64_t value;  // zero in a free slot
} MapSlot;

typedef struct {
  MapSlot *slots;
  size_t capacity;
  size_t count;
} Map;

// Zero when the key is absent.
uint64_t map_get(const Map *map, uint64_t key);
// For a map whose values are pointers.
static inline void *map_get_pointer(const Map *map, uint64_t key) { return (void *)(uintptr_t)map_get(map, key); }
// Starts to load what a lookup of the key will need.
void map_prefetch(const Map *map, uint64_t key);
void map_put(Map *map, uint64_t key, uint64_t value);
void map_remove(Map *map, uint64_t key);
// Empties the map and keeps its memory.
void map_clear(Map *map);
void map_free(Map *map);

uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t hash_string(const char *string);
