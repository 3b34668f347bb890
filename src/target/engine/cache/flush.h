// The code cache's life cycle: starting it, and emptying it. All of this needs the engine lock.
#pragma once

#include "engine/cache/cache.h"

// Goes on with the code of an image that has been mapped.
void cache_inherit(void);
// Returns false if the kernel refuses the memory.
bool cache_init(void);

// Makes room for one more unit and its counters. Returns false if a flush is needed first.
bool cache_has_room(void);
// The target is about to change this range. If the lookup tables are in the way, moves them, which takes a flush.
void cache_make_way(Thread *thread, TargetAddress start, size_t size);

// Drops all code as soon as every thread has left it, which they do at their next link.
void cache_request_flush(void);
bool cache_is_flushing(void);
void cache_require_precision(Precision precision);

// Keeps the other threads from running the target's code until the lock is released. It gives up on one that does not
// come out, as when a debugger has stopped it.
void cache_halt_others(const Thread *thread);
// Whether its registers are in Thread.registers. If it is in the cache, r10 and r11 may be parked.
bool cache_is_left_by(const Thread *thread);

// Finishes any flush, which releases the lock while it waits, and brings the thread up to date.
void cache_catch_up(Thread *thread);
