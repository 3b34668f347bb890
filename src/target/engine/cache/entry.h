// The target addresses that translated code branches to, and the links that lead there.
// All of this needs the engine lock.
#pragma once

#include "engine/cache/unit.h"

typedef struct Entry {
  uint8_t reason;  // EXIT_ENTRY
  uint8_t wanted;  // bit N: port N has been asked for
  uint8_t first_port;
  uint8_t stale_exits : 7;    // units that started here and were wrong about their code or a branch
  uint8_t has_surprised : 1;  // one was wrong about the instruction here
  HeapReference unit;
  TargetAddress address;
  CacheOffset ports[PORT_COUNT];   // read without the lock
  CacheOffset stubs[PORT_LOOKUP];  // where links lead while the port is missing
  HeapReference links;
  HeapReference trace;  // the first unit, whose counters describe the code even when a hot one has replaced it
} Entry;

static inline Unit *entry_unit(const Entry *entry) {
  return heap_pointer(__atomic_load_n(&entry->unit, __ATOMIC_ACQUIRE));
}

Entry *entry_find(TargetAddress address);
Entry *entry_get(TargetAddress address);
// For an address that will soon be looked up.
void entry_prefetch(TargetAddress address);

// Where a branch to the port leads now: to its code, or to a stub that leaves the cache.
CacheAddress entry_destination(Entry *entry, Port port);

// Points a branch's displacement at the port, now and whenever that changes.
void entry_link(Entry *entry, Port port, CacheAddress displacement, HeapReference from_unit);

// Opens a port, or with NULL closes it.
void entry_set_port(Entry *entry, Port port, CacheAddress code);

void entries_forget(void);
