// Keeps the chains of lookup ports.
#include "engine/cache/lookup.h"

#include <sys/mman.h>

#include "base/kernel.h"
#include "base/map.h"
#include "base/memory.h"

enum { SLOTS = 1 << 16, TABLE_BYTES = SLOTS * sizeof(CacheAddress) };

static const TargetAddress LOW_PLACE = 0x173000;  // below every usual link address

static CacheAddress *table;
static bool target_wants_low_place;
static Map chains;  // slot to its first Entry

void lookup_place(void) {
  bool is_low = table == (void *)LOW_PLACE;
  if (table && !(is_low && target_wants_low_place)) return;
  if (is_low) KERNEL(SYS_munmap, table, TABLE_BYTES);
  if (!is_low && layout_map((void *)LOW_PLACE, TABLE_BYTES, PROT_READ | PROT_WRITE)) {
    table = (CacheAddress *)LOW_PLACE;
    KERNEL(SYS_madvise, table, TABLE_BYTES, MADV_POPULATE_WRITE);
  } else {
    table = memory_zeroed(SLOTS, sizeof *table);
  }
}

void lookup_clear(void) {
  map_free(&chains);
  CacheAddress *slots = table, miss = cache.lookup_miss;
  for (size_t i = 0; i < SLOTS; i++) slots[i] = miss;
}

uint64_t lookup_table_address(void) { return (uint64_t)table; }

void lookup_make_way(Thread *thread, TargetAddress start, size_t size) {
  if (table != (void *)LOW_PLACE || start >= LOW_PLACE + TABLE_BYTES || start + size <= LOW_PLACE) return;
  target_wants_low_place = true;
  cache_request_flush();
  cache_catch_up(thread);
}

static CacheAddress port_or_miss(HeapReference reference) {
  return reference ? cache_address(((Entry *)heap_pointer(reference))->ports[PORT_LOOKUP]) : cache.lookup_miss;
}

static void set_first(size_t slot, HeapReference first) {
  if (first)
    map_put(&chains, slot, first);
  else
    map_remove(&chains, slot);
  __atomic_store_n(&table[slot], port_or_miss(first), __ATOMIC_RELEASE);
}

void lookup_insert(Entry *entry, CacheAddress port) {
  lookup_remove(entry);
  size_t slot = entry->address % SLOTS;
  entry->next_in_chain = (HeapReference)map_get(&chains, slot);
  entry->ports[PORT_LOOKUP] = cache_offset(port);
  patch_branch(cache_address(entry->miss), port_or_miss(entry->next_in_chain));
  set_first(slot, heap_reference(entry));
}

void lookup_remove(Entry *entry) {
  if (!entry->ports[PORT_LOOKUP]) return;
  size_t slot = entry->address % SLOTS;
  Entry *before = heap_pointer((HeapReference)map_get(&chains, slot));
  if (before == entry) {
    set_first(slot, entry->next_in_chain);
  } else {
    while (before->next_in_chain != heap_reference(entry)) before = heap_pointer(before->next_in_chain);
    before->next_in_chain = entry->next_in_chain;
    patch_branch(cache_address(before->miss), port_or_miss(entry->next_in_chain));
  }
  entry->ports[PORT_LOOKUP] = 0;
}
