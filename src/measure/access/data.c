// Works on the records themselves: it needs no context for each instruction, as a plug-in would.
#include "measure/access/data.h"

#include "measure/access/charges.h"
#include "measure/access/objects.h"

enum { WIDEST_GUESS = 64 };

static CensusMetric metrics[CENSUS_WRITE + 1];  // by kind

void data_start(void) {
  metrics[CENSUS_READ] = charges_define("data", &(CensusMetricInfo){.name = "bytes_read", .unit = "bytes"});
  metrics[CENSUS_WRITE] = charges_define("data", &(CensusMetricInfo){.name = "bytes_written", .unit = "bytes"});
}

__attribute__((noinline)) static uint64_t *find_amount(Stream *stream, NodeOffset node, CensusObject object,
                                                       unsigned kind) {
  return charges_amount((ChargeKey){
      .context = contexts_entry(&stream->paths, node), .metric = metrics[kind], .object = objects_record(object)});
}

// A node's offset has its low bits to spare.
static inline uint64_t *amount_of(Stream *stream, NodeOffset node, CensusObject object, unsigned kind) {
  uint64_t key = (uint64_t)object << 32 | (node + kind);
  Memo *memo = &stream->traffic[key * 0x9e3779b97f4a7c15 >> (64 - MEMO_BITS)];
  if (__builtin_expect(memo->key != key, 0)) *memo = (Memo){key, (uintptr_t)find_amount(stream, node, object, kind)};
  return (uint64_t *)memo->value;
}

// Each byte goes to the object that holds it. The tally is made ready for the next such access.
__attribute__((noinline)) static void charge(Stream *stream, uint64_t key, TargetAddress address, Tally *tally) {
  Shape shape = shapes[(uint32_t)key];
  const ObjectRange *range = shape.size <= WIDEST_GUESS ? object_map_guess(object_map, address, shape.size) : NULL;
  for (size_t left = shape.size, part; left; address += part, left -= part) {
    part = left;
    CensusObject object = (range ? range : object_map_find_run(object_map, address, &part))->object;
    uint64_t *amount = amount_of(stream, key_node(key), object, shape.kind);
    *amount += part;
    if (range) *tally = (Tally){key, amount, object, shape.size};
  }
}

__attribute__((always_inline)) static inline void take(Stream *stream, const Record *record, const Record *end,
                                                       bool is_shared) {
  const ObjectMap *map = object_map;
  for (uint64_t carried = 0; record < end; record += is_shared ? shape_records(shapes[record->shape]) : 1) {
    uint64_t key = record_key(record, &carried);
    if (is_shared && !(shapes[record->shape].consumers & FOR_DATA)) continue;
    Tally *tally = &stream->tallies[key_slot(key, MEMO_BITS)];
    size_t size = tally->size;
    const ObjectRange *range = tally->key == key ? object_map_guess(map, record->address, size) : NULL;
    if (__builtin_expect(range && range->object == tally->object, 1))
      *tally->amount += size;
    else
      charge(stream, key, record->address, tally);
  }
}

void data_take(Stream *stream, const Record *start, const Record *end) {
  if (run.options & RAW_OPTION_TOOLS)
    take(stream, start, end, true);
  else
    take(stream, start, end, false);
}
