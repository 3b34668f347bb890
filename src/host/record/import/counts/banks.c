// Reads the values of counters, from banks and from RawCounts.
#include "import/counts/banks.h"

#include "base/packed.h"

enum {
  VALUES_AT_ONCE = 4096,
  // A bank is read a little beyond the counters that have a meaning, so that a log which was cut short is noticed.
  SPARE_COUNTERS = 512,
};

static uint32_t bank_index(Banks *banks, uint32_t log, uint32_t id) {
  uint64_t key = (uint64_t)log << 32 | id;
  if (!map_get(&banks->bank_numbers, key)) {
    VECTOR_PUSH(&banks->all, (Bank){0});
    map_put(&banks->bank_numbers, key, banks->all.count);
  }
  return (uint32_t)map_get(&banks->bank_numbers, key) - 1;
}

void banks_add_segment(Banks *banks, uint32_t log, const RawSegment *segment) {
  uint32_t index = bank_index(banks, log, segment->bank);
  VECTOR_PUSH(&banks->all.items[index].segments,
              (BankSegment){segment->offset, segment->first_counter, segment->count});
}

void banks_add_tenancy(Banks *banks, uint32_t log, const RawTenancy *raw, bool is_in_digest) {
  uint32_t index = bank_index(banks, log, raw->bank);
  Bank *bank = &banks->all.items[index];
  if (bank->tenancy && !banks->tenancies.items[bank->tenancy - 1].is_folded) {
    raw_reader_note_damage(banks->ledger->reader, "a thread's counts are lost");
    banks->tenancies.items[bank->tenancy - 1].is_folded = true;
  }
  VECTOR_PUSH(&banks->tenancies, (Tenancy){log, index, raw->thread, raw->region, .is_folded = is_in_digest});
  bank->tenancy = (uint32_t)banks->tenancies.count;
  map_put(&banks->tenancy_numbers, raw->id, banks->tenancies.count);
}

static void fold(Banks *banks, Tenancy *tenancy, const RawCount *counts, size_t count) {
  if (tenancy->is_folded) return;
  tenancy->is_folded = true;
  ledger_fold(banks->ledger, tenancy->log, tenancy->thread, tenancy->region, counts, count);
}

static void fold_packed(Banks *banks, Tenancy *tenancy, Unpacker packed) {
  RawCount *counts = memory_resize(NULL, packed.left / 2 + 1, sizeof *counts);
  size_t count = 0;
  for (uint32_t counter = 0; !unpack_done(&packed); counter++) {
    uint64_t zeros = unpack_number(&packed);
    packed.failed |= zeros >= RAW_MAX_COUNTERS - counter;
    counter += (uint32_t)zeros;
    counts[count++] = (RawCount){counter, unpack_number(&packed)};
  }
  if (packed.failed) raw_reader_note_damage(banks->ledger->reader, "a thread's counts cannot be unpacked");
  fold(banks, tenancy, counts, packed.failed ? 0 : count);
  free(counts);
}

void banks_add_counts(Banks *banks, uint32_t log, const RawCounts *counts) {
  uint64_t number = map_get(&banks->tenancy_numbers, counts->tenancy);
  if (number && banks->tenancies.items[number - 1].log == log)
    fold_packed(banks, &banks->tenancies.items[number - 1], unpack((Packed){counts->bytes, counts->size}));
  else
    raw_reader_note_damage(banks->ledger->reader, "some counts belong to no thread");
}

static void read_segment(Banks *banks, const BankSegment *segment, uint32_t limit) {
  uint64_t values[VALUES_AT_ONCE];
  uint32_t end = segment->first_counter + segment->count < limit ? segment->first_counter + segment->count : limit;
  for (uint32_t first = segment->first_counter; first < end; first += VALUES_AT_ONCE) {
    uint32_t count = end - first < VALUES_AT_ONCE ? end - first : VALUES_AT_ONCE;
    uint64_t offset = segment->offset + (first - segment->first_counter) * sizeof *values;
    raw_reader_copy(banks->ledger->reader, offset, values, count * sizeof *values);
    VECTOR_RESERVE(&banks->values, banks->values.count + count);
    for (uint32_t i = 0; i < count; i++) {
      banks->values.items[banks->values.count] = (RawCount){first + i, values[i]};
      banks->values.count += values[i] != 0;
    }
  }
}

static int compare_segments(const void *left, const void *right) {
  uint32_t a = ((const BankSegment *)left)->first_counter, b = ((const BankSegment *)right)->first_counter;
  return (a > b) - (a < b);
}

void banks_read_values(Banks *banks, size_t index) {
  const Tenancy *tenancy = &banks->tenancies.items[index];
  Bank *bank = &banks->all.items[tenancy->bank];
  uint32_t limit = ledger_counter_limit(banks->ledger, tenancy->log) + SPARE_COUNTERS, end = 0;
  banks->values.count = 0;
  VECTOR_SORT(&bank->segments, compare_segments);
  VECTOR_EACH(segment, &bank->segments) {
    if (segment->first_counter < end || segment->offset < RAW_HEADER_BYTES || segment->offset % sizeof(uint64_t)) {
      raw_reader_note_damage(banks->ledger->reader, "a segment of counters is misplaced");
      continue;
    }
    read_segment(banks, segment, limit);
    end = segment->first_counter + segment->count;
  }
}

void banks_fold_values(Banks *banks, size_t index) {
  fold(banks, &banks->tenancies.items[index], banks->values.items, banks->values.count);
}

void banks_free(Banks *banks) {
  VECTOR_EACH(bank, &banks->all) VECTOR_FREE(&bank->segments);
  VECTOR_FREE(&banks->all);
  VECTOR_FREE(&banks->tenancies);
  VECTOR_FREE(&banks->values);
  map_free(&banks->bank_numbers);
  map_free(&banks->tenancy_numbers);
}
