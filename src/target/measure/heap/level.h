// The live bytes of the address space, their peak, and samples of them over time. Safe in a callout, unless noted.
#pragma once

#include "engine/thread.h"
#include "raw/heap.h"

// One thread's part in sampling. A zeroed one is ready.
typedef struct {
  uint64_t most_bytes;  // that it has seen since its last sample
  uint32_t skips;       // changes before its next
} Sampler;

// Where a change came among those of all threads.
typedef struct {
  uint64_t peak_bytes;  // once it was made
  bool made_peak;
} LevelChange;

// Starts from nothing, with a new record. Needs the engine lock.
void level_begin(const Thread *thread, bool is_followed);
RawHeap *level_record(void);

LevelChange level_change(Sampler *sampler, int64_t bytes);
// Takes a sample now.
void level_sample(Sampler *sampler);
