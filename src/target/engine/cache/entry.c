// Finds entries by address, and patches their incoming links.
#include "engine/cache/entry.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/reuse/kept.h"

enum { FIRST_TABLE_BITS = 13 };

typedef struct {
  HeapReference next;
  HeapReference from_unit;
  CacheOffset displacement;
  Port port;
} Link;

// Open addressing. Neighbouring addresses hash to neighbouring slots, since code is translated in runs.
KEPT static struct {
  struct Slot {
    uint32_t low_address;
    HeapReference entry;
  } * slots;
  size_t mask, count;
} table;

static size_t home_of(uint32_t address) { return ((address >> 8) * 0x9e3779b97f4a7c15u >> 36) + (address >> 3 & 31); }

static struct Slot *probe(TargetAddress address) {
  for (size_t i = home_of((uint32_t)address);; i++) {
    struct Slot *slot = &table.slots[i & table.mask];
    if (!slot->entry) return slot;
    if (slot->low_address == (uint32_t)address && ((Entry *)heap_pointer(slot->entry))->address == address) return slot;
  }
}

static void grow(void) {
  struct Slot *old = table.slots;
  size_t old_size = old ? table.mask + 1 : 0;
  table.mask = (old ? 2 * old_size : 1 << FIRST_TABLE_BITS) - 1;
  table.slots = memory_zeroed(table.mask + 1, sizeof *old);
  for (size_t i = 0; i < old_size; i++) {
    if (!old[i].entry) continue;
    size_t to = home_of(old[i].low_address);
    while (table.slots[to & table.mask].entry) to++;
    table.slots[to & table.mask] = old[i];
  }
  free(old);
}

void entry_prefetch(TargetAddress address) {
  if (table.slots) __builtin_prefetch(&table.slots[home_of((uint32_t)address) & table.mask]);
}

Entry *entry_find(TargetAddress address) { return table.slots ? heap_pointer(probe(address)->entry) : NULL; }

Entry *entry_get(TargetAddress address) {
  if (2 * table.count >= table.mask) grow();
  struct Slot *slot = probe(address);
  if (slot->entry) return heap_pointer(slot->entry);
  Entry *entry = arena_allocate(&cache.arena, sizeof *entry);
  entry->reason = EXIT_ENTRY;
  entry->address = address;
  *slot = (struct Slot){(uint32_t)address, heap_reference(entry)};
  table.count++;
  return entry;
}

static CacheAddress stub_of(Entry *entry, Port port) {
  if (!entry->stubs[port]) {
    Emitter *e = &cache.areas[AREA_STUBS];
    entry->stubs[port] = cache_offset(e->at);
    emit_exit(e, heap_reference(entry), cache.leave_for[port]);
  }
  return cache_address(entry->stubs[port]);
}

CacheAddress entry_destination(Entry *entry, Port port) {
  return entry->ports[port] ? cache_address(entry->ports[port]) : stub_of(entry, port);
}

void entry_link(Entry *entry, Port port, CacheAddress displacement, HeapReference from_unit) {
  Link *link = arena_allocate(&cache.arena, sizeof *link);
  *link = (Link){entry->links, from_unit, cache_offset(displacement), port};
  entry->links = heap_reference(link);
  patch_branch(displacement, entry_destination(entry, port));
}

void entry_set_port(Entry *entry, Port port, CacheAddress code) {
  __atomic_store_n(&entry->ports[port], cache_offset(code), __ATOMIC_RELEASE);
  for (HeapReference *next = &entry->links; *next;) {
    Link *link = heap_pointer(*next);
    if (link->port != port) {
      next = &link->next;
      continue;
    }
    // A thread may still be in a dropped unit, so its link goes to the stub for good.
    bool last_time = ((Unit *)heap_pointer(link->from_unit))->dropped;
    patch_branch(cache_address(link->displacement), last_time ? stub_of(entry, port) : entry_destination(entry, port));
    if (last_time)
      *next = link->next;
    else
      next = &link->next;
  }
}

void entries_forget(void) {
  free(table.slots);
  memset(&table, 0, sizeof table);
}
