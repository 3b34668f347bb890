// Grows banks by segments, all committed before use, so that counting never meets a full disk.
#include "engine/counters.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/packed.h"
#include "engine/cache/cache.h"
#include "engine/linux/limits.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "engine/reuse/legacy.h"
#include "raw/regions.h"

enum { LEAST_SEGMENT = 2048, HEADROOM = 1 << 16, PARKED_BANKS = 31, MANY_RECURRENCES = 200 };

KEPT static uint32_t used;
static uint32_t capacity;
static uint32_t log_number;
KEPT static Map tallies;  // to their counters, plus one
static uint32_t recurrences;
static bool is_movable;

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
  if (!mapping || mapping & RAW_MAPPING_LASTS) legacy_keep(&record->record);
  return counter;
}

bool counters_find_tally(Thread *thread, RawTallyKind kind, uint64_t subject, uint32_t mapping, uint32_t *counter) {
  if (thread->bank.log != log_number) return false;
  uint64_t key =
      mapping ? hash_bytes((uint64_t[]){kind, subject, mapping}, 3 * sizeof subject) : (uint64_t)kind << 32 | subject;
  if (!map_get(&tallies, key)) map_put(&tallies, key, (uint64_t)counters_new_tally(kind, subject, mapping) + 1);
  *counter = (uint32_t)map_get(&tallies, key) - 1;
  grow_bank(thread);
  return true;
}

bool counters_nearly_exhausted(void) { return used > RAW_MAX_COUNTERS - HEADROOM; }

void counters_restart(void) {
  used = capacity = 0;
  is_movable = recurrences == MANY_RECURRENCES;
  map_clear(&tallies);
  legacy_forget();
  log_number++;
  raw_writer_continue_log(&raw);
}

void counters_begin(uint64_t image_log) {
  raw.log = image_log;
  capacity = ALIGN_UP(used + used / 32, LEAST_SEGMENT);
  if (capacity > RAW_MAX_COUNTERS) capacity = RAW_MAX_COUNTERS;
  counters_inherit();
}

void counters_inherit(void) {
  log_number++;
  raw_writer_start_log(&raw, used);
}

void counters_attach(Thread *thread) {
  Bank *bank = &thread->bank;
  if (bank->log != log_number) {  // the old bank stays in the file, with its tenant's values
    if (bank->capacity && !bank->offset) KERNEL(SYS_munmap, counter_of(thread, 0), bank->capacity * sizeof(uint64_t));
    *bank = (Bank){.id = raw_writer_new_id(&raw), .log = log_number, .offset = bank->offset};
    memset(thread->syscall_counters, 0, sizeof thread->syscall_counters);
  }
  grow_bank(thread);
  bank->region = thread->region;
  if (bank->tenancy || !thread->record || thread->region == RAW_REGION_UNCOUNTED) return;
  RawTenancy *record = raw_writer_reserve(&raw, RAW_TENANCY, sizeof *record);
  record->id = bank->tenancy = raw_writer_new_id(&raw);
  record->bank = bank->id;
  record->thread = thread->id;
  record->region = thread->region;
  raw_writer_publish(&raw, &record->record, sizeof *record);
}

// Most are zero, in a thread that ran a small part of the code.
static void pack_values(Packer *packer, const uint64_t *values, uint32_t count) {
  enum { STEP = 8 };  // which divides a bank's capacity
  for (uint32_t first = 0, next = 0; first < count; first += STEP) {
    const uint64_t *some = values + first;
    if (!(some[0] | some[1] | some[2] | some[3] | some[4] | some[5] | some[6] | some[7])) continue;
    for (uint32_t i = first; i < first + STEP; i++) {
      if (!values[i]) continue;
      pack_number(packer, i - next);
      pack_number(packer, values[i]);
      next = i + 1;
    }
  }
}

static void empty_bank(Thread *thread) {
  static Packer packer;
  Bank *bank = &thread->bank;
  if (bank->log != log_number) return;
  uint64_t *values = counter_of(thread, 0);
  packer.count = 0;
  pack_values(&packer, values, used < bank->capacity ? used : bank->capacity);
  if (bank->tenancy) {
    RawCounts *record = raw_writer_reserve(&raw, RAW_COUNTS, sizeof *record + packer.count);
    record->tenancy = bank->tenancy;
    record->size = (uint32_t)packer.count;
    if (packer.count) memcpy(record->bytes, packer.items, packer.count);
    raw_writer_publish(&raw, &record->record, sizeof *record + packer.count);
  }
  if (raw.lost && bank->tenancy) {  // the record may be in no file, so the bank must keep the values
    bank->log = 0;
    return;
  }
  for (Unpacker packed = unpack((Packed){packer.items, packer.count}); !unpack_done(&packed); unpack_number(&packed)) {
    values += unpack_number(&packed);
    *values++ = 0;
  }
  bank->tenancy = 0;
}

// Makes a parked bank the thread's own, and parks that first.
static void unpark(Thread *thread, size_t index) {
  Bank *parked = thread->parked_banks, chosen = parked[index];
  memmove(parked + 1, parked, index * sizeof *parked);
  parked[0] = thread->bank;
  thread->bank = chosen;
}

void counters_detach(Thread *thread) {
  empty_bank(thread);
  for (size_t i = 0; thread->parked_banks && i < PARKED_BANKS && thread->parked_banks[i].id; i++) {
    unpark(thread, i);
    empty_bank(thread);
  }
}

static bool place_bank(Thread *thread, Bank *bank) {
  size_t size = RAW_MAX_COUNTERS * sizeof(uint64_t);
  long start;
  do start = KERNEL(SYS_mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  while (!limits_charge(start, size));
  if (!kernel_failed(start)) bank->offset = start - (int64_t)thread - THREAD_COUNTERS;
  return !kernel_failed(start);
}

// Takes the region's own bank, or a new one, or the one that was used longest ago.
static void take_bank_for(Thread *thread, uint32_t region) {
  if (!thread->parked_banks) thread->parked_banks = memory_zeroed(PARKED_BANKS, sizeof(Bank));
  Bank *parked = thread->parked_banks;
  size_t i = 0;
  while (i + 1 < PARKED_BANKS && parked[i].id && parked[i].region != region) i++;
  if (parked[i].id || place_bank(thread, &parked[i])) unpark(thread, i);
}

bool counters_switch(Thread *thread, uint32_t region, bool recurs) {
  if (is_movable) take_bank_for(thread, region);
  if (thread->bank.region != region) empty_bank(thread);
  thread->region = region;
  counters_attach(thread);
  return recurs && recurrences < MANY_RECURRENCES && ++recurrences == MANY_RECURRENCES;
}

bool counters_are_movable(void) { return is_movable; }
