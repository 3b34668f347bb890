// The live bytes and their peak change in one atomic step, so that the peak and each site's share of it are exact.
// The clock is read only for large changes and for one in many small ones, and samples are merged as they pile up.
#include "measure/heap/level.h"

#include <sys/param.h>

#include "engine/process.h"
#include "measure/heap/spin.h"
#include "raw/times.h"

enum { SKIPS = 63, NOTABLE_BYTES = 4096, NOTABLE_PART = 128 };

typedef struct {
  uint64_t live_bytes, peak_bytes;
} Level;

static struct { _Alignas(64) Level now; } level;

static struct {
  RawHeap *record;
  SpinLock lock;
  uint32_t count;
  uint64_t resolution;  // the ticks that one sample may cover; 0 until they have filled up once
} samples;

void level_begin(const Thread *thread, bool is_followed) {
  RawHeap *record = raw_writer_reserve(&raw, RAW_HEAP, sizeof *record);
  record->id = raw_writer_new_id(&raw);
  record->process = thread->process->id;
  record->is_followed = is_followed;
  raw_writer_publish(&raw, &record->record, sizeof *record);
  level.now = (Level){0};
  samples.record = record;
  samples.count = 0;
  samples.resolution = 0;
}

RawHeap *level_record(void) { return samples.record; }

static void append(RawHeapSample sample) {
  RawHeapSample *next = samples.record->samples + samples.count;
  if (samples.count >= 2 && sample.reading - next[-2].reading < samples.resolution) {
    next--;
    sample.most_bytes = MAX(sample.most_bytes, next->most_bytes);
  } else {
    samples.count++;
  }
  *next = sample;
}

static void thin_out(void) {
  const RawHeapSample *all = samples.record->samples;
  samples.resolution = (all[RAW_MAX_HEAP_SAMPLES - 1].reading - all[0].reading) / (RAW_MAX_HEAP_SAMPLES / 4) + 1;
  samples.count = 0;
  for (size_t i = 0; i < RAW_MAX_HEAP_SAMPLES; i++) append(all[i]);
  samples.count = MIN(samples.count, RAW_MAX_HEAP_SAMPLES - 1);  // even if the program has written over them
}

// With the lock, which it releases.
static void take_sample(Sampler *sampler) {
  if (samples.count == RAW_MAX_HEAP_SAMPLES) thin_out();
  uint64_t live_bytes = __atomic_load_n(&level.now.live_bytes, __ATOMIC_RELAXED);
  append((RawHeapSample){raw_read_ticks(), live_bytes, MAX(sampler->most_bytes, live_bytes)});
  samples.record->sample_count = samples.count;
  *sampler = (Sampler){.skips = samples.resolution ? SKIPS : 0};
  spin_unlock(&samples.lock);
}

void level_sample(Sampler *sampler) {
  spin_lock(&samples.lock);
  take_sample(sampler);
}

// On failure, updates `before`.
static bool replace_level(Level *before, Level after) {
  if (!heap_sharing.is_shared) {
    level.now = after;
    return true;
  }
  bool is_replaced;
  __asm__ volatile("lock cmpxchg16b %1"
                   : "=@ccz"(is_replaced), "+m"(level.now), "+a"(before->live_bytes), "+d"(before->peak_bytes)
                   : "b"(after.live_bytes), "c"(after.peak_bytes));
  return is_replaced;
}

LevelChange level_change(Sampler *sampler, int64_t bytes) {
  Level before = level.now, after;
  do {
    after.live_bytes = before.live_bytes + (uint64_t)bytes;
    after.peak_bytes = MAX(before.peak_bytes, after.live_bytes);
  } while (!replace_level(&before, after));
  sampler->most_bytes = MAX(sampler->most_bytes, after.live_bytes);
  uint64_t magnitude = (uint64_t)(bytes < 0 ? -bytes : bytes);
  if (sampler->skips && (magnitude < NOTABLE_BYTES || magnitude < after.peak_bytes / NOTABLE_PART))
    sampler->skips--;
  else if (spin_try(&samples.lock))
    take_sample(sampler);
  return (LevelChange){after.peak_bytes, after.peak_bytes != before.peak_bytes};
}
