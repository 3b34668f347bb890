// A hash table from keys to items of the raw file, and the part of census/tool.h that adds to them.
#include "measure/access/charges.h"

#include <stdio.h>
#include <sys/param.h>

#include "engine/calls/shadow.h"
#include "engine/process.h"
#include "measure/access/objects.h"
#include "measure/access/stream_state.h"
#include "x86/emit.h"

enum { MAX_METRICS = 255, FIRST_SLOTS = 1024, FIRST_ITEMS = 16, MAX_ITEMS_AT_ONCE = 4096 };

// A ChargeKey in whole words, which stay in registers. Comparing its halves goes through memory, and stalls.
typedef struct {
  uint64_t contexts, kinds, detail;
} KeyWords;

typedef struct {
  KeyWords key;
  uint64_t *amount;  // NULL in a free slot
} Slot;

// Once the table has outgrown the processor's caches, a batch's additions wait while their slots come from memory.
enum { MAX_WAITING = 32, CACHED_SLOTS = 1 << 14 };
typedef struct {
  KeyWords key;
  uint64_t amount, *total;
} Waiting;

static Waiting waiting[MAX_WAITING];
static size_t waiting_count;
static bool may_wait;

static RawMetric *metrics[MAX_METRICS + 1];  // from 1
static CensusMetric metric_count;

static Slot *slots;
static size_t slot_mask, slot_count, charge_count;
static ChargeRoom plugin_room;

static void record_metric(CensusMetric metric, const RawMetric *model) {
  RawMetric *record = raw_writer_reserve(&raw, RAW_METRIC, sizeof *record);
  *record = *model;
  record->record = (RawRecord){.type = RAW_METRIC};
  record->id = raw_writer_new_id(&raw);
  record->whole = 0;
  raw_writer_publish(&raw, &record->record, sizeof *record);
  metrics[metric] = record;
}

static void copy_text(char to[RAW_METRIC_TEXT_BYTES], const char *text) {
  snprintf(to, RAW_METRIC_TEXT_BYTES, "%s", text ? text : "");
}

static void make_slots(size_t count) {
  slots = memory_zeroed(count, sizeof *slots);
  slot_mask = count - 1;
}

CensusMetric charges_define(const char *tool, const CensusMetricInfo *info) {
  if (metric_count == MAX_METRICS) return 0;
  RawMetric model = {.kind = info->kind};
  copy_text(model.tool, tool);
  copy_text(model.name, info->name);
  copy_text(model.unit, info->unit);
  copy_text(model.role, info->role);
  copy_text(model.other_role, info->other_role);
  copy_text(model.detail, info->detail);
  record_metric(++metric_count, &model);
  if (!slots) make_slots(FIRST_SLOTS);
  return metric_count;
}

void charges_restart(void) {
  for (CensusMetric metric = 1; metric <= metric_count; metric++) record_metric(metric, metrics[metric]);
  free(slots);
  make_slots(FIRST_SLOTS);
  slot_count = charge_count = 0;
  plugin_room = (ChargeRoom){0};
}

static inline KeyWords words_of(CensusMetric metric, CensusContext context, CensusContext other, uint32_t object,
                                uint64_t detail) {
  return (KeyWords){(uint64_t)other << 32 | context, (uint64_t)object << 32 | metric, detail};
}

static inline size_t home_of(KeyWords key) {
  uint64_t hash = (key.contexts ^ (key.kinds + (key.detail << 8)) * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15;
  return hash >> __builtin_clzll(slot_mask);
}

static inline Slot *probe(KeyWords key) {
  for (size_t i = home_of(key);; i++) {
    Slot *slot = &slots[i & slot_mask];
    bool is_equal =
        slot->key.contexts == key.contexts && slot->key.kinds == key.kinds && slot->key.detail == key.detail;
    if (is_equal || !slot->amount) return slot;
  }
}

static void grow(void) {
  Slot *old = slots;
  size_t old_count = slot_mask + 1;
  make_slots(2 * old_count);
  for (size_t i = 0; i < old_count; i++)
    if (old[i].amount) *probe(old[i].key) = old[i];
  free(old);
}

static RawCharge *new_item(ChargeRoom *room) {
  if (room->next == room->end) {
    size_t count = MIN(room->taken + FIRST_ITEMS, MAX_ITEMS_AT_ONCE),
           size = sizeof(RawCharges) + count * sizeof(RawCharge) + CACHE_LINE;
    RawCharges *record = raw_writer_reserve(&raw, RAW_CHARGES, size);
    raw_writer_publish(&raw, &record->record, size);
    *room = (ChargeRoom){record->items, record->items + count, room->taken + count};
  }
  return room->next++;
}

uint32_t charges_record_context(CensusContext context) {
  Thread *thread = thread_current();
  uint32_t id = contexts_record(context);
  if (id || !thread->accesses || !thread->accesses->paths.tree) return id;
  return contexts_record(contexts_entry(&thread->accesses->paths, path_state(thread)->start));
}

uint64_t *charges_new(ChargeRoom *room, ChargeKey key) {
  static uint64_t discarded;
  static bool warned;
  if (charge_count == RAW_MAX_CHARGES) {
    if (!warned)
      process_warn(thread_current()->process, RAW_GAP_ACCESSES,
                   "a process has more than %d distinct charges to metrics; the rest are left out", RAW_MAX_CHARGES);
    warned = true;
    return &discarded;
  }
  RawCharge *item = new_item(room);
  *item = (RawCharge){0, key.context, key.other, key.object, key.detail, 0};
  __atomic_store_n(&item->metric, metrics[key.metric]->id, __ATOMIC_RELEASE);
  charge_count++;
  return &item->amount;
}

__attribute__((noinline)) static uint64_t *add_charge(uint64_t contexts, uint64_t kinds, uint64_t detail) {
  if (slot_count == RAW_MAX_CHARGES) return charges_new(&plugin_room, (ChargeKey){0});
  uint32_t context = charges_record_context((CensusContext)contexts), other = contexts_record(contexts >> 32);
  uint64_t *amount = charges_new(&plugin_room, (ChargeKey){context, other, (CensusMetric)kinds, kinds >> 32, detail});
  if (++slot_count > slot_mask / 2) grow();
  KeyWords key = {contexts, kinds, detail};
  *probe(key) = (Slot){key, amount};
  return amount;
}

static inline uint64_t *amount_of(KeyWords key) {
  uint64_t *amount = probe(key)->amount;
  return amount ? amount : add_charge(key.contexts, key.kinds, key.detail);
}

static bool is_defined(CensusMetric metric) {
  if (metric - 1 < metric_count) return true;
  census_warn("it adds to a metric that it did not define");
  return false;
}

static void make_additions(void) {
  for (Waiting *each = waiting; each < waiting + waiting_count; each++)
    __builtin_prefetch(each->total = amount_of(each->key));
  for (const Waiting *each = waiting; each < waiting + waiting_count; each++) *each->total += each->amount;
  waiting_count = 0;
}

void charges_begin_batch(void) { may_wait = slot_count > CACHED_SLOTS; }

void charges_end_batch(void) {
  may_wait = false;
  make_additions();
}

static inline void add(KeyWords key, uint64_t amount) {
  if (!amount || !is_defined((CensusMetric)key.kinds)) return;
  if (!may_wait) {
    *amount_of(key) += amount;
    return;
  }
  __builtin_prefetch(&slots[home_of(key)]);
  waiting[waiting_count].key = key;
  waiting[waiting_count].amount = amount;
  if (++waiting_count == MAX_WAITING) make_additions();
}

void census_add(CensusMetric metric, CensusContext context, uint64_t amount) {
  add(words_of(metric, context, 0, 0, 0), amount);
}

void census_add_pair(CensusMetric metric, CensusContext context, CensusContext other, uint64_t amount) {
  add(words_of(metric, context, other, 0, 0), amount);
}

void census_add_finding(const CensusFinding *finding, uint64_t amount) {
  uint32_t object = finding->object ? objects_record(finding->object) : 0;
  add(words_of(finding->metric, finding->context, finding->other, object, finding->detail), amount);
}

void charges_add_to_object(const CensusFinding *finding, uint64_t amount) {
  add(words_of(finding->metric, finding->context, 0, objects_record(finding->object), 0), amount);
}

void census_add_whole(CensusMetric metric, uint64_t amount) {
  if (is_defined(metric)) metrics[metric]->whole += amount;
}
