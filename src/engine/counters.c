// Grows banks by segments, all committed before use, so that counting never meets a full disk.
#include "engine/counters.h"

#include <assert.h>
#include <string.h>

#include "base/kernel.h"
#include "base/map.h"
#include "engine/cache/cache.h"
#include "engine/process.h"

enum { LEAST_SEGMENT = 2048, HEADROOM = 1 << 16 };

static uint32_t used, capacity;
static uint32_t log_number;
static Map tallies;  // to their counters, plus one

static void grow_bank(Thread *thread) {
  Bank *bank = &thread->bank;
  if (bank->capacity >= capacity) return;
  uint32_t count = capacity - bank->capacity;
  uint64_t offset = raw_writer_map_extent(&raw, counter_of(thread, bank->capacity), count * sizeof(uint64_t));
  if (offset) {
    RawSegment *record = raw_writer_reserve(&raw, RAW_SEGMENT, sizeof *record);
    record->bank = bank->id;
    record->first_counter = bank->capacity;
    record->count = count;
    record->offset = offset;
    raw_writer_publish(&raw, &record->record, sizeof *record);
  }
  bank->capacity = capacity;
}

uint32_t counters_new(uint32_t count) {
  uint32_t first = used;
  used += count;
  assert(used <= RAW_MAX_COUNTERS);
  if (used <= capacity) return first;
  while (capacity < used) capacity += capacity / 4 / LEAST_SEGMENT * LEAST_SEGMENT + LEAST_SEGMENT;
  if (capacity > RAW_MAX_COUNTERS) capacity = RAW_MAX_COUNTERS;
  cache_new_generation();  // threads outside the cache catch up on their way in
  EACH_THREAD(thread) {
    if (thread->bank.log != log_number) continue;
    if (thread == thread_current() || __atomic_load_n(&thread->in_cache, __ATOMIC_SEQ_CST)) grow_bank(thread);
  }
  return first;
}

uint32_t counters_new_tally(RawTallyKind kind, uint64_t subject, uint32_t mapping) {
  uint32_t counter = counters_new(1);
  RawTally *record = raw_writer_reserve(&raw, RAW_TALLY, sizeof *record);
  record->counter = counter;
  record->kind = (uint16_t)kind;
  record->subject = subject;
  record->mapping = mapping;
  raw_writer_publish(&raw, &record->record, sizeof *record);
  return counter;
}

bool counters_find_tally(Thread *thread, RawTallyKind kind, uint32_t subject, uint32_t *counter) {
  if (thread->bank.log != log_number) return false;
  uint64_t key = (uint64_t)kind << 32 | subject;
  if (!map_get(&tallies, key)) map_put(&tallies, key, (uint64_t)counters_new_tally(kind, subject, 0) + 1);
  *counter = (uint32_t)map_get(&tallies, key) - 1;
  grow_bank(thread);
  return true;
}

bool counters_nearly_exhausted(void) { return used > RAW_MAX_COUNTERS - HEADROOM; }

void counters_restart(void) {
  used = capacity = 0;
  map_clear(&tallies);
  counters_inherit();
}

void counters_inherit(void) {
  log_number++;
  raw_writer_start_log(&raw, used);
}

void counters_attach(Thread *thread) {
  Bank *bank = &thread->bank;
  if (bank->log != log_number) {  // the old bank stays in the file, with its tenant's values
    if (bank->capacity) KERNEL(SYS_munmap, counter_of(thread, 0), bank->capacity * sizeof(uint64_t));
    *bank = (Bank){.id = raw_writer_new_id(&raw), .log = log_number};
    memset(thread->syscall_counters, 0, sizeof thread->syscall_counters);
  }
  grow_bank(thread);
  if (bank->tenancy || !thread->record) return;
  RawTenancy *record = raw_writer_reserve(&raw, RAW_TENANCY, sizeof *record);
  record->id = bank->tenancy = raw_writer_new_id(&raw);
  record->bank = bank->id;
  record->thread = thread->id;
  raw_writer_publish(&raw, &record->record, sizeof *record);
}

static void record_values(uint32_t tenancy, const uint64_t *values, uint32_t count) {
  uint32_t nonzero = 0;
  for (uint32_t i = 0; i < count; i++) nonzero += values[i] != 0;
  size_t size = sizeof(RawCounts) + nonzero * sizeof(RawCount);
  RawCounts *record = raw_writer_reserve(&raw, RAW_COUNTS, size);
  record->tenancy = tenancy;
  record->count = nonzero;
  for (uint32_t i = 0, kept = 0; i < count && kept < nonzero; i++)
    if (values[i]) record->counts[kept++] = (RawCount){i, values[i]};
  raw_writer_publish(&raw, &record->record, size);
}

void counters_detach(Thread *thread) {
  Bank *bank = &thread->bank;
  if (bank->log != log_number) return;
  uint32_t count = used < bank->capacity ? used : bank->capacity;
  if (bank->tenancy) record_values(bank->tenancy, counter_of(thread, 0), count);
  if (raw.lost && bank->tenancy) {  // the record may be in no file, so the bank must keep the values
    bank->log = 0;
    return;
  }
  memset(counter_of(thread, 0), 0, count * sizeof(uint64_t));
  bank->tenancy = 0;
}
