// Each thread remembers the context, size and kind that a shape had on a node, so most records take one lookup.
#include "measure/access/batches.h"

#include <assert.h>
#include <inttypes.h>
#include <sys/param.h>

#include "engine/process.h"
#include "measure/access/data.h"

enum { BATCH_ACCESSES = 256 };

// The part of a CensusAccess from `context` to `by_kernel`.
typedef uint64_t __attribute__((may_alias)) Description;
static_assert(offsetof(CensusAccess, value) - offsetof(CensusAccess, context) == sizeof(Description), "one word");

typedef struct {
  const Record *next, *end;
  uint64_t carried;  // for record_key
} Reader;

__attribute__((noinline)) static Description describe(Stream *stream, uint64_t key) {
  Shape shape = shapes[(uint32_t)key];
  CensusAccess access = {
      0, contexts_at(&stream->paths, key_node(key), shape.place), shape.size, shape.kind, shape.by_kernel, NULL, NULL};
  return *(const Description *)&access.context;
}

static inline void convert(Stream *stream, const Record *record, uint64_t key, CensusAccess *access) {
  Memo *memo = &stream->contexts[key_slot(key, MEMO_BITS)];
  if (__builtin_expect(memo->key != key, 0)) *memo = (Memo){key, describe(stream, key)};
  access->address = record->address;
  *(Description *)&access->context = memo->value;
}

// For a plug-in that has the records to itself, and wants no values.
static size_t read_plain(Stream *stream, Reader *reader, CensusAccess *access, size_t limit) {
  size_t count = MIN(limit, (size_t)(reader->end - reader->next));
  const Record *record = reader->next, *end = reader->next += count;
  uint64_t carried = reader->carried;
  if (!access) {
    while (end > record && !end[-1].node) end--;
    if (end > record) record_key(end - 1, &reader->carried);
    return count;
  }
#pragma GCC unroll 4
  for (; record < end; record++) convert(stream, record, record_key(record, &carried), access++);
  reader->carried = carried;
  return count;
}

static size_t read_mixed(const Plugin *plugin, Stream *stream, Reader *reader, CensusAccess *accesses, size_t limit) {
  size_t count = 0;
  while (reader->next < reader->end && count < limit) {
    const Record *record = reader->next;
    Shape shape = shapes[record->shape];
    reader->next += shape_records(shape);
    uint64_t key = record_key(record, &reader->carried);
    if (!(shape.consumers >> plugin->index & 1)) continue;
    if (accesses) {
      CensusAccess *access = &accesses[count];
      size_t value_records = plugin->tool.wants & CENSUS_VALUES ? shape_value_records(shape) : 0;
      convert(stream, record, key, access);
      access->value = value_records ? (const uint8_t *)(record + 1) : NULL;
      access->old_value =
          value_records && shape.kind == CENSUS_WRITE ? (const uint8_t *)(record + 1 + value_records) : NULL;
    }
    count++;
  }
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
  process_warn(thread_current()->process, false,
               "%s sampled %" PRIu64 " accesses in every %" PRIu64 ", and its amounts are not scaled up",
               plugin->tool.name, sampling->on, sampling->on + sampling->off);
}

void batches_deliver(Plugin *plugin, Stream *stream, const Record *start, const Record *end) {
  static CensusAccess accesses[BATCH_ACCESSES];
  Sampling *sampling = &plugin->sampling;
  for (Reader reader = {start, end, 0}; reader.next < end;) {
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
    if (!count) return;
    CensusBatch batch = {sizeof batch, &stream->views[plugin->index], accesses, count, plugin->missed_some};
    plugin->missed_some = false;
    sampling->position += count;
    PLUGIN_CALL(plugin, accesses, &batch);
  }
}
