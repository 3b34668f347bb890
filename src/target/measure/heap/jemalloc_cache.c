// Knows the cache by its shape, since a stripped library has no symbol for it.
#include "measure/heap/jemalloc_cache.h"

#include "engine/linux/user_memory.h"

enum { SLOTS = 24, UNUSED_KEY = 1, LEAST_PART_BYTES = 1 << 27 };

typedef struct {
  uint64_t key, table;
} Slot;

static bool is_key(uint64_t word) { return word && word % LEAST_PART_BYTES == 0; }

static bool is_slot(TargetAddress place) {
  Slot slot;
  if (!user_read(&slot, place, sizeof slot)) return false;
  return slot.table ? is_key(slot.key) && !is_key(slot.table) : slot.key == UNUSED_KEY;
}

bool jemalloc_cache_has_key_at(TargetAddress place) {
  if (!is_key(*(const TargetAddress *)place)) return false;
  size_t after = 0, before = 0;
  while (after < SLOTS && is_slot(place + after * sizeof(Slot))) after++;
  while (after && after + before < SLOTS && is_slot(place - (before + 1) * sizeof(Slot))) before++;
  return after + before == SLOTS;
}
