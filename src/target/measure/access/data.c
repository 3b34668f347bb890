// Works on the records themselves: it needs no context for each instruction, as a plug-in would. Most records only add
// one to a tally. When a tally is displaced or posted, its bytes join a queue of additions to the accounts.
#include "measure/access/data.h"

#include <sys/param.h>

#include "measure/access/charges.h"
#include "measure/access/objects.h"
#include "x86/emit.h"

enum { FIRST_ACCOUNTS = 8, LOOKAHEAD_RECORDS = 8 };

typedef struct __attribute__((packed, aligned(4))) {
  uint32_t subject;  // an object and a kind of access; 0 in a free slot
  uint64_t *amount;
} Account;

// A hash table for each node, so that a call finds all that it needs in a few cache lines.
typedef struct NodeTraffic {
  uint32_t mask, count;
  uint32_t context;  // the id of the node's RawContext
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
  *table = (NodeTraffic){size - 1, old ? old->count : 0, old ? old->context : 0};
  for (size_t i = 0; old && i <= old->mask; i++)
    if (old->accounts[i].subject) *probe(table, old->accounts[i].subject) = old->accounts[i];
  free(old);
  return table;
}

static uint32_t subject_of(CensusObject object, unsigned kind) { return 2 * object + kind; }

__attribute__((noinline)) static uint64_t *open_account(Stream *stream, NodeOffset node, uint32_t subject) {
  Traffic *traffic = &stream->traffic;
  while (traffic->of_nodes.count <= node / sizeof(RawNode)) VECTOR_PUSH(&traffic->of_nodes, NULL);
  NodeTraffic **table = &traffic->of_nodes.items[node / sizeof(RawNode)];
  if (!*table || (*table)->count >= (*table)->mask - (*table)->mask / 4) *table = grown(*table);
  if (!(*table)->context) (*table)->context = charges_record_context(contexts_entry(&stream->paths, node));
  CensusObject object = (subject - 1) / 2;
  ChargeKey key = {(*table)->context, .metric = metrics[subject - 2 * object], .object = objects_record(object)};
  uint64_t *amount = charges_new(&traffic->room, key);
  *probe(*table, subject) = (Account){subject, amount};
  (*table)->count++;
  return amount;
}

static inline NodeTraffic *table_of(const Traffic *traffic, NodeOffset node) {
  size_t index = node / sizeof(RawNode);
  return index < traffic->of_nodes.count ? traffic->of_nodes.items[index] : NULL;
}

// NULL if it would take the lock to open the account.
static inline uint64_t *amount_of(Stream *stream, NodeOffset node, uint32_t subject, bool has_lock) {
  NodeTraffic *table = table_of(&stream->traffic, node);
  uint64_t *amount = table ? probe(table, subject)->amount : NULL;
  return amount || !has_lock ? amount : open_account(stream, node, subject);
}

void data_free(Traffic *traffic) {
  VECTOR_EACH(table, &traffic->of_nodes) free(*table);
  VECTOR_FREE(&traffic->of_nodes);
  traffic->room = (ChargeRoom){0};
}

// Leaves those that would take the lock. Each loop starts the loads that the next will need.
__attribute__((noinline)) static void make_additions(Stream *stream, bool has_lock) {
  Traffic *traffic = &stream->traffic;
  Addition *left = traffic->additions, *end = left + traffic->addition_count;
  for (const Addition *each = left; each < end; each++) {
    const char *table = (const char *)table_of(traffic, each->node);
    __builtin_prefetch(table);
    __builtin_prefetch(table + CACHE_LINE);
  }
  for (const Addition *each = left; each < end;) {
    struct {
      uint64_t *amount, bytes;
    } found[ENOUGH_ADDITIONS];
    size_t count = 0;
    for (const Addition *last = MIN(end, each + COUNT_OF(found)); each < last; each++) {
      uint64_t *amount = amount_of(stream, each->node, each->subject, has_lock);
      __builtin_prefetch(amount);
      found[count].bytes = each->bytes;
      if (amount)
        found[count++].amount = amount;
      else
        *left++ = *each;
    }
    for (size_t i = 0; i < count; i++) *found[i].amount += found[i].bytes;
  }
  traffic->addition_count = (size_t)(left - traffic->additions);
}

// For those of one record. False if it would take the lock.
static inline bool find_room_for_additions(Stream *stream, bool has_lock) {
  if (__builtin_expect(stream->traffic.addition_count < ENOUGH_ADDITIONS, 1)) return true;
  make_additions(stream, has_lock);
  return stream->traffic.addition_count < ENOUGH_ADDITIONS / 2;
}

static inline void queue(Traffic *traffic, Addition addition) {
  size_t count = traffic->addition_count;
  traffic->additions[count] = addition;
  traffic->addition_count = count + (addition.bytes != 0);
}

static inline void queue_records(Traffic *traffic, NodeOffset node, TallyWorth worth, uint64_t count) {
  queue(traffic, (Addition){node, subject_of(worth.object, CENSUS_READ), count * worth.read});
  queue(traffic, (Addition){node, subject_of(worth.object, CENSUS_WRITE), count * worth.written});
}

static inline void empty_tally(Traffic *traffic, size_t slot) {
  Tally *tally = &traffic->tallies[slot];
  queue_records(traffic, (Record){.key = tally->key}.node, traffic->worths[slot], tally->count);
  tally->count = 0;
}

// A tally that has counted nothing since the last time is given up, so the cost follows the number of records.
void data_post(Stream *stream) {
  Traffic *traffic = &stream->traffic;
  for (size_t i = traffic->used_count; i--;) {
    find_room_for_additions(stream, true);
    size_t slot = traffic->used[i];
    if (traffic->tallies[slot].count) {
      empty_tally(traffic, slot);
    } else {
      traffic->tallies[slot].key = 0;
      traffic->used[i] = traffic->used[--traffic->used_count];
    }
  }
  make_additions(stream, true);
  traffic->posted += traffic->unposted;
  traffic->unposted = 0;
}

static void subtract(Stream *stream, NodeOffset node, uint32_t subject, uint64_t bytes) {
  uint64_t *amount = amount_of(stream, node, subject, true);
  *amount -= MIN(*amount, bytes);
}

// Each byte goes to the object that holds it.
static inline void visit_part(Stream *stream, const Record *record, ClusterPart part, bool takes_back) {
  TargetAddress address = record->address + part.offset;
  for (size_t left = part.size, size; left; address += size, left -= size) {
    size = left;
    const ObjectRange *range = object_map_guess_run(&stream->objects, address, &size);
    if (!range) range = object_map_find_run(&stream->objects, address, &size);
    uint32_t subject = subject_of(range->object, part.kind);
    if (takes_back)
      subtract(stream, record->node, subject, size);
    else
      queue(&stream->traffic, (Addition){record->node, subject, size});
  }
}

__attribute__((noinline)) static void charge_parts(Stream *stream, const Record *record) {
  const Cluster *cluster = shape_clusters[record->shape];
  ClusterPart whole = {.size = shapes[record->shape].size, .kind = shapes[record->shape].kind};
  const ClusterPart *parts = cluster ? cluster->parts : &whole, *end = parts + (cluster ? cluster->count : 1);
  for (const ClusterPart *part = parts; part < end; part++) visit_part(stream, record, *part, false);
}

void data_take_back(Stream *stream, const Record *record, const CensusObject *object, TargetAddress instruction) {
  const Cluster *cluster = shape_clusters[record->shape];
  for (const ClusterPart *part = cluster->parts; part < cluster->parts + cluster->count; part++) {
    if ((int16_t)(part->instruction - instruction) < 0) continue;
    if (object)
      subtract(stream, record->node, subject_of(*object, part->kind), part->size);
    else
      visit_part(stream, record, *part, true);
  }
}

static inline bool is_current(const Tally *tally, const char *ranges) {
  return ((const ObjectRange *)(ranges + tally->range))->version == tally->version;
}

bool data_recall(const Stream *stream, const Record *record, Whereabouts *whereabouts) {
  size_t slot = record_slot(record);
  const Tally *tally = &stream->traffic.tallies[slot];
  *whereabouts = (Whereabouts){tally->start, tally->places, stream->traffic.worths[slot].object};
  return tally->key == record->key && is_current(tally, (const char *)stream->objects.ranges);
}

void data_add(Stream *stream, const Record *record, CensusObject object, uint64_t count) {
  Bulk bulk = shape_bulks[record->shape];
  find_room_for_additions(stream, true);
  queue_records(&stream->traffic, record->node, (TallyWorth){object, bulk.read, bulk.written}, count);
  stream->traffic.unposted += count;
}

// Makes the tally ready for the next record that is close to this one.
static inline void aim(ObjectMap *map, Tally *tally, const ObjectRange *range, TargetAddress address, size_t span) {
  TargetAddress start, end;
  bool has_span = object_map_span(map, range, address, &start, &end);
  tally->start = start = address - MIN(address - start, INT32_MAX);
  tally->places = has_span && end - start >= span ? (uint32_t)MIN(end - start - span + 1, UINT32_MAX) : 0;
  tally->range = (uint32_t)((const char *)range - (const char *)map->ranges);
  tally->version = range->version;
}

// Where a guess has failed. NULL unless the range answers for all the bytes, and a tally can be aimed at it.
__attribute__((noinline)) static const ObjectRange *find_range(ObjectMap *map, TargetAddress address, size_t span) {
  const ObjectRange *range = object_map_find(map, address);
  if (range->has_inners) return object_map_guess(map, address, span);
  return span <= range->end - address ? range : NULL;
}

// New keys come in runs. The record may be an old one, past the cursor.
static inline void prefetch_for(const Traffic *traffic, const Record *record) {
  __builtin_prefetch(&traffic->tallies[record_slot(record)]);
  __builtin_prefetch(&traffic->worths[record_slot(record)]);
  __builtin_prefetch(&shape_bulks[record->shape]);
}

// For a record that its tally does not fit. False if it would take the lock.
__attribute__((noinline)) static bool charge(Stream *stream, const Record *record, Tally *tally, bool has_lock) {
  Traffic *traffic = &stream->traffic;
  ObjectMap *map = &stream->objects;
  const Bulk *bulk = &shape_bulks[record->shape];
  size_t slot = (size_t)(tally - traffic->tallies), span = bulk->span;
  const ObjectRange *range = object_map_guess(map, record->address, span);
  if (!range) range = find_range(map, record->address, span);
  if (!range || tally->key != record->key || traffic->worths[slot].object != range->object) {
    if (!find_room_for_additions(stream, has_lock)) return false;
    if (!range) {
      charge_parts(stream, record);
      return true;
    }
    prefetch_for(traffic, record + LOOKAHEAD_RECORDS);
    if (!tally->key) traffic->used[traffic->used_count++] = (uint16_t)slot;
    empty_tally(traffic, slot);
    tally->key = record->key;
    traffic->worths[slot] = (TallyWorth){range->object, bulk->read, bulk->written};
  }
  tally->count++;
  aim(map, tally, range, record->address, span);
  return true;
}

// False if it would take the lock.
__attribute__((always_inline)) static inline bool take(Stream *stream, Tally *tallies, const char *ranges,
                                                       const Record *record, bool has_lock) {
  Tally *tally = &tallies[record_slot(record)];
  __asm__("" : "+r"(tally));  // or gcc works out each member's address anew
  if (__builtin_expect(
          tally->key != record->key || record->address - tally->start >= tally->places || !is_current(tally, ranges),
          0)) {
    __asm__("" : "+r"(record));  // or gcc prepares the call on the usual way too
    return charge(stream, record, tally, has_lock);
  }
  tally->count++;
  return true;
}

const Record *data_take(Stream *stream, const Record *record, const Record *end, bool has_lock) {
  enum { UNROLLED = 4 };
  Traffic *traffic = &stream->traffic;
  traffic->unposted += (size_t)(end - record);
  const char *ranges = (const char *)stream->objects.ranges;
  Tally *tallies = traffic->tallies;
  __asm__("" : "+r"(tallies));  // or gcc adds their offset for each record
  for (const Record *last = run.plan.has_tools ? record : end - UNROLLED; record < last; record += UNROLLED) {
#pragma GCC unroll UNROLLED
    for (size_t i = 0; i < UNROLLED; i++)
      if (!take(stream, tallies, ranges, record + i, has_lock)) return record + i;
  }
  for (; record < end; record += shape_records(shapes[record->shape]))
    if ((shapes[record->shape].consumers & FOR_DATA) && !take(stream, tallies, ranges, record, has_lock)) break;
  return record;
}
