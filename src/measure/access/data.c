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
static inline void charge(Stream *stream, NodeOffset node, CensusObject object, unsigned kind, size_t size) {
  uint64_t key = (uint64_t)object << 32 | (node + kind);
  Memo *memo = &stream->traffic[key * 0x9e3779b97f4a7c15 >> (64 - __builtin_ctz(MEMO_ENTRIES))];
  if (__builtin_expect(memo->key != key, 0)) *memo = (Memo){key, (uintptr_t)find_amount(stream, node, object, kind)};
  *(uint64_t *)memo->value += size;
}

// Each byte goes to the object that holds it.
__attribute__((noinline)) static void charge_parts(Stream *stream, NodeOffset node, TargetAddress address,
                                                   Shape shape) {
  for (size_t left = shape.size, part; left; address += part, left -= part) {
    part = left;
    CensusObject object = object_map_find_run(object_map, address, &part)->object;
    charge(stream, node, object, shape.kind, part);
  }
}

__attribute__((always_inline)) static inline void take(Stream *stream, const Record *record, const Record *end,
                                                       bool is_shared) {
  const ObjectMap *map = object_map;
  const Shape *known = shapes;
  for (NodeOffset node = 0; record < end; record += is_shared ? shape_records(known[record->shape]) : 1) {
    const Shape *shape = &known[record->shape];
    node = record->node ? record->node : node;
    if (is_shared && !(shape->consumers & FOR_DATA)) continue;
    const ObjectRange *range = shape->size <= WIDEST_GUESS ? object_map_guess(map, record->address, shape->size) : NULL;
    if (__builtin_expect(range != NULL, 1))
      charge(stream, node, range->object, shape->kind, shape->size);
    else
      charge_parts(stream, node, record->address, *shape);
  }
}

void data_take(Stream *stream, const Record *start, const Record *end) {
  if (run.options & RAW_OPTION_TOOLS)
    take(stream, start, end, true);
  else
    take(stream, start, end, false);
}
