// Works on the records themselves: it needs no context for each instruction, as a plug-in would.
#include "measure/access/data.h"

#include "measure/access/charges.h"
#include "measure/access/objects.h"
#include "x86/emit.h"

enum { WIDEST_GUESS = 64, FIRST_ACCOUNTS = 8, MISSES_AT_ONCE = 128 };

typedef struct __attribute__((packed, aligned(4))) {
  uint32_t subject;  // an object and a kind of access; 0 in a free slot
  uint64_t *amount;
} Account;

// A hash table for each node, so that a call finds all that it needs in a few cache lines.
typedef struct NodeTraffic {
  uint32_t mask, count;
  Account accounts[];
} NodeTraffic;

typedef struct {
  Traffic *traffic;
  TreePaths *paths;
} Taker;

static CensusMetric metrics[CENSUS_WRITE + 1];  // by kind

void data_start(void) {
  metrics[CENSUS_READ] = charges_define("data", &(CensusMetricInfo){.name = "bytes_read", .unit = "bytes"});
  metrics[CENSUS_WRITE] = charges_define("data", &(CensusMetricInfo){.name = "bytes_written", .unit = "bytes"});
}

static inline Account *probe(NodeTraffic *table, uint32_t subject) {
  for (uint32_t i = subject * 0x9e3779b1U >> 8;; i++) {
    Account *account = &table->accounts[i & table->mask];
    if (account->subject == subject || !account->subject) return account;
  }
}

static NodeTraffic *grown(NodeTraffic *old) {
  uint32_t size = old ? 2 * (old->mask + 1) : FIRST_ACCOUNTS;
  NodeTraffic *table = memory_zeroed(1, sizeof *table + size * sizeof(Account));
  *table = (NodeTraffic){size - 1, old ? old->count : 0};
  for (size_t i = 0; old && i <= old->mask; i++)
    if (old->accounts[i].subject) *probe(table, old->accounts[i].subject) = old->accounts[i];
  free(old);
  return table;
}

static uint32_t subject_of(CensusObject object, unsigned kind) { return 2 * object + kind; }

__attribute__((noinline)) static uint64_t *open_account(const Taker *taker, NodeOffset node, CensusObject object,
                                                        unsigned kind) {
  while (taker->traffic->of_nodes.count <= node / sizeof(RawNode)) VECTOR_PUSH(&taker->traffic->of_nodes, NULL);
  NodeTraffic **table = &taker->traffic->of_nodes.items[node / sizeof(RawNode)];
  if (!*table || (*table)->count >= (*table)->mask - (*table)->mask / 4) *table = grown(*table);
  uint64_t *amount = charges_new((ChargeKey){
      .context = contexts_entry(taker->paths, node), .metric = metrics[kind], .object = objects_record(object)});
  *probe(*table, subject_of(object, kind)) = (Account){subject_of(object, kind), amount};
  (*table)->count++;
  return amount;
}

static inline uint64_t *amount_of(const Taker *taker, NodeOffset node, CensusObject object, unsigned kind) {
  size_t index = node / sizeof(RawNode);
  NodeTraffic *table = index < taker->traffic->of_nodes.count ? taker->traffic->of_nodes.items[index] : NULL;
  uint64_t *amount = table ? probe(table, subject_of(object, kind))->amount : NULL;
  return amount ? amount : open_account(taker, node, object, kind);
}

void data_free(Traffic *traffic) {
  VECTOR_EACH(table, &traffic->of_nodes) free(*table);
  VECTOR_FREE(&traffic->of_nodes);
}

// Each byte goes to the object that holds it.
__attribute__((noinline)) static void charge_parts(const Taker *taker, uint64_t key, TargetAddress address) {
  Shape shape = shapes[(uint32_t)key];
  for (size_t left = shape.size, part; left; address += part, left -= part) {
    part = left;
    CensusObject object = object_map_find_run(object_map, address, &part)->object;
    *amount_of(taker, key_node(key), object, shape.kind) += part;
  }
}

// Also makes the tally ready for the next such access.
__attribute__((noinline)) static void charge(const Taker *taker, uint64_t key, TargetAddress address, Tally *tally) {
  const Shape *shape = &shapes[(uint32_t)key];
  ObjectMap *map = object_map;
  size_t size = shape->size;
  const ObjectRange *range = size <= WIDEST_GUESS ? object_map_guess(map, address, size) : NULL;
  if (!range) {
    charge_parts(taker, key, address);
    return;
  }
  if (tally->key != key || tally->object != range->object) {
    tally->amount = amount_of(taker, key_node(key), range->object, shape->kind);
    tally->key = key;
    tally->object = range->object;
    tally->size = (uint32_t)size;
  }
  *tally->amount += size;
  TargetAddress end;
  tally->places = object_map_span(map, range, address, &tally->start, &end) ? end - tally->start - size + 1 : 0;
  tally->range = (uint32_t)(range - map->ranges);
  tally->version = range->version;
}

static inline Tally *tally_of(Tally *tallies, uint64_t key) {
  Tally *tally = &tallies[key_slot(key, MEMO_BITS)];
  __asm__("" : "+r"(tally));  // or gcc works out each member's address anew
  return tally;
}

static inline bool holds(const Tally *tally, const ObjectRange *ranges, uint64_t key, TargetAddress address) {
  return tally->key == key && address - tally->start < tally->places && ranges[tally->range].version == tally->version;
}

// The order does not matter, so the nodes' tables can all be on their way before the first is needed.
static void charge_misses(const Taker *taker, const Record *misses, const Record *end) {
  const Traffic *traffic = taker->traffic;
  for (const Record *miss = misses; miss < end; miss++) {
    size_t index = miss->node / sizeof(RawNode);
    const char *table = index < traffic->of_nodes.count ? (const char *)traffic->of_nodes.items[index] : NULL;
    __builtin_prefetch(table);
    __builtin_prefetch(table + CACHE_LINE);
  }
  for (const Record *miss = misses; miss < end; miss++)
    charge(taker, miss->key, miss->address, tally_of(taker->traffic->tallies, miss->key));
}

__attribute__((always_inline)) static inline void take(const Taker *taker, const Record *record, const Record *end,
                                                       bool is_shared) {
  Tally *tallies = taker->traffic->tallies;
  const ObjectRange *ranges = object_map->ranges;
  for (uint64_t carried = 0; record < end;) {
    Record misses[MISSES_AT_ONCE], *miss = misses;
    for (; record < end; record += is_shared ? shape_records(shapes[record->shape]) : 1) {
      uint64_t key = record_key(record, &carried);
      if (is_shared && !(shapes[record->shape].consumers & FOR_DATA)) continue;
      const Tally *tally = tally_of(tallies, key);
      if (__builtin_expect(holds(tally, ranges, key, record->address), 1))
        *tally->amount += tally->size;
      else if (miss < misses + MISSES_AT_ONCE)
        *miss++ = (Record){record->address, .key = key};
      else
        break;
    }
    charge_misses(taker, misses, miss);
  }
}

void data_take(Traffic *traffic, TreePaths *paths, const Record *start, const Record *end) {
  if (run.plan.has_tools)
    take(&(Taker){traffic, paths}, start, end, true);
  else
    take(&(Taker){traffic, paths}, start, end, false);
}
