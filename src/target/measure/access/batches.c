// Each thread remembers the context, size and kind that a shape had on a node, so most records take one lookup.
#include "measure/access/batches.h"

#include <assert.h>
#include <inttypes.h>
#include <sys/param.h>

#include "engine/process.h"
#include "measure/access/charges.h"
#include "measure/access/data.h"

enum { BATCH_ACCESSES = 256 };

// The part of a CensusAccess from `context` to `by_kernel`.
typedef uint64_t __attribute__((may_alias)) Description;
static_assert(offsetof(CensusAccess, value) - offsetof(CensusAccess, context) == sizeof(Description), "one word");

typedef struct {
  const Record *next, *end;
} Reader;

// An access whose description was not remembered.
typedef struct {
  const Record *record;
  CensusAccess *access;
} Miss;

static Miss misses[BATCH_ACCESSES];

// Returns where the next miss goes.
static inline Miss *convert(const Stream *stream, const Record *record, CensusAccess *access, Miss *miss) {
  uint64_t key = record->key;
  const Memo *memo = &stream->contexts[record_slot(record)];
  __asm__("" : "+r"(memo));  // or gcc works out each member's address anew
  access->address = record->address;
  *(Description *)&access->context = memo->value;
  if (__builtin_expect(memo->key != key, 0)) *miss++ = (Miss){record, access};
  return miss;
}

// All their lookups are started before the first is needed.
static void describe_misses(Stream *stream, const Miss *end) {
  for (const Miss *miss = misses; miss < end; miss++) {
    __builtin_prefetch(&shapes[miss->record->shape]);
    contexts_prefetch(&stream->paths, miss->record->node);
  }
  for (const Miss *miss = misses; miss < end; miss++) {
    Shape shape = shapes[miss->record->shape];
    uint64_t context = contexts_at(&stream->paths, miss->record->node, shape.place);
    Description description =
        context | (uint64_t)shape.size << 32 | (uint64_t)shape.kind << 48 | (uint64_t)shape.by_kernel << 56;
    *(Description *)&miss->access->context = description;
    stream->contexts[record_slot(miss->record)] = (Memo){miss->record->key, description};
  }
}

// For a plug-in that has the records to itself, and wants no values.
static size_t read_plain(Stream *stream, Reader *reader, CensusAccess *access, size_t limit) {
  size_t count = MIN(limit, (size_t)(reader->end - reader->next));
  const Record *record = reader->next, *end = reader->next += count;
  if (!access) return count;
  Miss *miss = misses;
#pragma GCC unroll 4
  for (; record < end; record++) miss = convert(stream, record, access++, miss);
  describe_misses(stream, miss);
  return count;
}

static size_t read_mixed(const Plugin *plugin, Stream *stream, Reader *reader, CensusAccess *accesses, size_t limit) {
  size_t count = 0;
  Miss *miss = misses;
  while (reader->next < reader->end && count < limit) {
    const Record *record = reader->next;
    Shape shape = shapes[record->shape];
    reader->next += shape_records(shape);
    if (!(shape.consumers >> plugin->index & 1)) continue;
    if (accesses) {
      CensusAccess *access = &accesses[count];
      size_t value_records = plugin->tool.wants & CENSUS_VALUES ? shape_value_records(shape) : 0;
      miss = convert(stream, record, access, miss);
      access->value = value_records ? (const uint8_t *)(record + 1) : NULL;
      access->old_value =
          value_records && shape.kind == CENSUS_WRITE ? (const uint8_t *)(record + 1 + value_records) : NULL;
    }
    count++;
  }
  describe_misses(stream, miss);
  return count;
}

// Reads up to `limit` of the plug-in's accesses, and returns how many. With NULL, it passes over them.
static size_t read_accesses(const Plugin *plugin, Stream *stream, Reader *reader, CensusAccess *accesses,
                            size_t limit) {
  bool is_plain = plugin_count == 1 && !data_is_on() && !records_have_values;
  return is_plain ? read_plain(stream, reader, accesses, limit) : read_mixed(plugin, stream, reader, accesses, limit);
}

static void warn_of_sampling(Plugin *plugin) {
  Sampling *sampling = &plugin->sampling;
  sampling->has_skipped = true;
  process_warn(thread_current()->process, RAW_GAP_NONE,
               "%s sampled %" PRIu64 " accesses in every %" PRIu64 ", and its amounts are not scaled up",
               plugin->tool.name, sampling->on, sampling->on + sampling->off);
}

void batches_deliver(Plugin *plugin, Stream *stream, const Record *start, const Record *end) {
  static CensusAccess accesses[BATCH_ACCESSES];
  Sampling *sampling = &plugin->sampling;
  charges_begin_batch();
  for (Reader reader = {start, end}; reader.next < end;) {
    if (sampling->position >= sampling->on) {
      uint64_t period = sampling->on + sampling->off;
      size_t skipped = read_accesses(plugin, stream, &reader, NULL, period - sampling->position);
      plugin->missed_some |= skipped != 0;
      if (skipped && !sampling->has_skipped) warn_of_sampling(plugin);
      sampling->position = (sampling->position + skipped) % period;
      continue;
    }
    size_t count =
        read_accesses(plugin, stream, &reader, accesses, MIN(BATCH_ACCESSES, sampling->on - sampling->position));
    if (!count) break;
    CensusBatch batch = {sizeof batch, &stream->views[plugin->index], accesses, count, plugin->missed_some};
    plugin->missed_some = false;
    sampling->position += count;
    PLUGIN_CALL(plugin, accesses, &batch);
  }
  charges_end_batch();
}
