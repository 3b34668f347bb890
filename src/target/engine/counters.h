// Numbers the counters, and gives each thread a bank of values for them in the raw file.
// All but counter_of need the engine lock.
#pragma once

#include "engine/thread.h"

static inline size_t counter_offset(uint32_t counter) { return THREAD_COUNTERS + (size_t)counter * sizeof(uint64_t); }

// Valid for counters that existed when the thread was last attached.
static inline uint64_t *counter_of(Thread *thread, uint32_t counter) {
  return (uint64_t *)((uint8_t *)thread + thread->bank.offset + counter_offset(counter));
}

// Returns the first of `count` new counters, which the caller and every thread in the cache can use at once.
uint32_t counters_new(uint32_t count);
uint32_t counters_new_tally(RawTallyKind kind, uint64_t subject, uint32_t mapping);
// Finds or makes the one tally of a subject. Returns false if the thread's bank belongs to an earlier log.
bool counters_find_tally(Thread *thread, RawTallyKind kind, uint64_t subject, uint32_t mapping, uint32_t *counter);
bool counters_nearly_exhausted(void);

// Starts the first log. With an image, the counters mean what they do in its log.
void counters_begin(uint64_t image_log);
// Starts a new log with no counters. No thread may be in the cache.
void counters_restart(void);
// In a child of fork: starts a log that keeps the counters' meanings.
void counters_inherit(void);

// Makes sure that the thread has a bank with every counter in it.
void counters_attach(Thread *thread);
// Moves the thread's values to the log, leaving its bank zeroed for another tenant.
void counters_detach(Thread *thread);

// The thread counts into another region from here on. It must be outside every unit.
//
// That takes a scan of its bank. So once regions have often `recurred`, this returns true to ask for a flush of the
// cache. From then on, threads keep a bank for each of their last few regions, and translated code adds Bank.offset to
// each counter's address.
bool counters_switch(Thread *thread, uint32_t region, bool recurs);
bool counters_are_movable(void);
