// Works on the records themselves: it needs no context for each instruction, as a plug-in would.
#include "measure/access/data.h"

#include <sys/param.h>

#include "measure/access/charges.h"
#include "measure/access/objects.h"
#include "x86/emit.h"

enum { FIRST_ACCOUNTS = 8 };

typedef struct __attribute__((packed, aligned(4))) {
  uint32_t subject;  // an object and a kind of access; 0 in a free slot
  uint64_t *amount;
} Account;

// A hash table for each node, so that a call finds all that it needs in a few cache lines.
typedef struct NodeTraffic {
  uint32_t mask, count;
  Account accounts[];
} NodeTraffic;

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

__attribute__((noinline)) static uint64_t *open_account(Stream *stream, NodeOffset node, CensusObject object,
                                                        unsigned kind) {
  Traffic *traffic = &stream->traffic;
  while (traffic->of_nodes.count <= node / sizeof(RawNode)) VECTOR_PUSH(&traffic->of_nodes, NULL);
  NodeTraffic **table = &traffic->of_nodes.items[node / sizeof(RawNode)];
  if (!*table || (*table)->count >= (*table)->mask - (*table)->mask / 4) *table = grown(*table);
  ChargeKey key = {contexts_entry(&stream->paths, node), .metric = metrics[kind], .object = objects_record(object)};
  uint64_t *amount = charges_new(&traffic->room, key);
  *probe(*table, subject_of(object, kind)) = (Account){subject_of(object, kind), amount};
  (*table)->count++;
  return amount;
}

static inline NodeTraffic *table_of(const Stream *stream, const Record *record) {
  size_t index = record->node / sizeof(RawNode);
  return index < stream->traffic.of_nodes.count ? stream->traffic.of_nodes.items[index] : NULL;
}

// NULL if it would take the lock to open the account.
static inline uint64_t *amount_of(Stream *stream, const Record *record, CensusObject object, bool has_lock) {
  NodeTraffic *table = table_of(stream, record);
  unsigned kind = shapes[record->shape].kind;
  uint64_t *amount = table ? probe(table, subject_of(object, kind))->amount : NULL;
  return amount || !has_lock ? amount : open_account(stream, record->node, object, kind);
}

void data_free(Traffic *traffic) {
  VECTOR_EACH(table, &traffic->of_nodes) free(*table);
  VECTOR_FREE(&traffic->of_nodes);
}

typedef enum { FIND_ACCOUNTS, CHARGE, TAKE_BACK } Action;

// Each byte goes to the object that holds it. False if an account is missing.
static inline bool visit_part(Stream *stream, const Record *record, ClusterPart part, Action action) {
  TargetAddress address = record->address + part.offset;
  for (size_t left = part.size, size; left; address += size, left -= size) {
    size = left;
    const ObjectRange *range = object_map_guess_run(&stream->objects, address, &size);
    if (!range) range = object_map_find_run(&stream->objects, address, &size);
    uint64_t *amount = amount_of(stream, record, range->object, action != FIND_ACCOUNTS);
    if (!amount) return false;
    if (action == CHARGE) *amount += size;
    if (action == TAKE_BACK) *amount -= MIN(*amount, size);
  }
  return true;
}

__attribute__((noinline)) static bool charge_parts(Stream *stream, const Record *record, bool has_lock) {
  const Cluster *cluster = shape_clusters[record->shape];
  ClusterPart whole = {.size = shapes[record->shape].size};
  const ClusterPart *parts = cluster ? cluster->parts : &whole, *end = parts + (cluster ? cluster->count : 1);
  for (const ClusterPart *part = parts; !has_lock && part < end; part++)
    if (!visit_part(stream, record, *part, FIND_ACCOUNTS)) return false;
  for (const ClusterPart *part = parts; part < end; part++) visit_part(stream, record, *part, CHARGE);
  return true;
}

void data_take_back(Stream *stream, const Record *record, TargetAddress instruction) {
  const Cluster *cluster = shape_clusters[record->shape];
  for (const ClusterPart *part = cluster->parts; part < cluster->parts + cluster->count; part++)
    if ((int16_t)(part->instruction - instruction) >= 0) visit_part(stream, record, *part, TAKE_BACK);
}

static inline Tally *tally_of(Stream *stream, const Record *record) {
  Tally *tally = &stream->traffic.tallies[record_slot(record)];
  __asm__("" : "+r"(tally));  // or gcc works out each member's address anew
  return tally;
}

// Makes the tally ready for the next access that is close to this one.
static inline void aim(ObjectMap *map, Tally *tally, const ObjectRange *range, TargetAddress address) {
  TargetAddress end;
  bool has_span = object_map_span(map, range, address, &tally->start, &end) && end - tally->start >= tally->span;
  tally->places = has_span ? end - tally->start - tally->span + 1 : 0;
  tally->range = (uint32_t)((const char *)range - (const char *)map->ranges);
  tally->version = range->version;
}

// False if it would take the lock.
static inline bool charge(Stream *stream, const Record *record, bool has_lock) {
  ObjectMap *map = &stream->objects;
  const Cluster *cluster = shape_clusters[record->shape];
  uint16_t size = shapes[record->shape].size, span = cluster ? cluster->span : size;
  size_t run = span;
  const ObjectRange *range = object_map_guess_run(map, record->address, &run);
  if (!range) {
    object_map_find(map, record->address);  // which makes the page known
    range = object_map_guess_run(map, record->address, &run);
  }
  if (!range || run < span) return charge_parts(stream, record, has_lock);
  Tally *tally = tally_of(stream, record);
  if (tally->key != record->key || tally->object != range->object) {
    uint64_t *amount = amount_of(stream, record, range->object, has_lock);
    if (!amount) return false;
    *tally = (Tally){record->key, amount, .object = range->object, .size = size, .span = span};
  }
  *tally->amount += size;
  aim(map, tally, range, record->address);
  return true;
}

// The order does not matter, so records wait while their nodes' tables are on their way from memory.
__attribute__((noinline)) static void charge_waiting(Stream *stream, bool has_lock) {
  Record *waiting = stream->traffic.waiting, *end = waiting + stream->traffic.waiting_count;
  size_t left = 0;
  for (const Record *record = waiting; record < end; record++)
    if (!charge(stream, record, has_lock)) waiting[left++] = *record;
  stream->traffic.waiting_count = left;
}

static inline bool holds(const Tally *tally, const ObjectRange *ranges, TargetAddress address) {
  return address - tally->start < tally->places &&
         ((const ObjectRange *)((const char *)ranges + tally->range))->version == tally->version;
}

// For an access that has moved on to another block of the same object, as most misses have.
static inline bool follows(ObjectMap *map, Tally *tally, TargetAddress address) {
  const ObjectRange *range = object_map_guess(map, address, tally->span);
  if (!range || range->object != tally->object) return false;
  aim(map, tally, range, address);
  return true;
}

// Where the processor is kept from guessing, as in many virtual machines, no load passes a store whose address is still
// being worked out. So each addition is made two records late.
typedef struct {
  uint64_t *amount, bytes;
} Addition;

__attribute__((always_inline)) static inline const Record *take(Stream *stream, const Record *record, const Record *end,
                                                                bool is_shared) {
  Traffic *traffic = &stream->traffic;
  const ObjectRange *ranges = stream->objects.ranges;
  uint64_t nothing = 0;
  Addition older = {&nothing, 0}, newer = older;
  for (; record < end; record += is_shared ? shape_records(shapes[record->shape]) : 1) {
    if (is_shared && !(shapes[record->shape].consumers & FOR_DATA)) continue;
    Tally *tally = tally_of(stream, record);
    if (__builtin_expect(tally->key == record->key, 1) && (__builtin_expect(holds(tally, ranges, record->address), 1) ||
                                                           follows(&stream->objects, tally, record->address))) {
      Addition due = older;
      older = newer;
      newer = (Addition){tally->amount, tally->size};
      *due.amount += due.bytes;
      continue;
    }
    if (traffic->waiting_count == MAX_WAITING) break;
    traffic->waiting[traffic->waiting_count++] = *record;
    const char *table = (const char *)table_of(stream, record);
    __builtin_prefetch(table);
    __builtin_prefetch(table + CACHE_LINE);
  }
  *older.amount += older.bytes;
  *newer.amount += newer.bytes;
  return record;
}

const Record *data_take(Stream *stream, const Record *start, const Record *end, bool has_lock) {
  do {
    start = run.plan.has_tools ? take(stream, start, end, true) : take(stream, start, end, false);
    if (stream->traffic.waiting_count) charge_waiting(stream, has_lock);
  } while (start < end && !stream->traffic.waiting_count);
  return start;
}
