// The table through which indirect branches find their translations. All of this needs the engine lock.
//
// A site jumps through the slot named by its target's low 16 bits. That leads to a chain of lookup ports, each of which
// checks its own address and passes others on. Unless the target needs the room, the table lies below 2 GiB, so that
// the jump needs no base register.
#pragma once

#include "engine/cache/entry.h"

// Maps the table, unless it is in place.
void lookup_place(void);
void lookup_clear(void);
uint64_t lookup_table_address(void);

// Publishes the entry's lookup port, whose `miss` is set; or withdraws it.
void lookup_insert(Entry *entry, CacheAddress port);
void lookup_remove(Entry *entry);

// The target is about to change this range. If the table is in the way, moves it, which takes a flush.
void lookup_make_way(Thread *thread, TargetAddress start, size_t size);
