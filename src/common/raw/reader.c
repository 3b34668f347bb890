// The checked reader of the raw file. It copies rather than maps, so that neither a write nor a truncation by the
// program can change what has been checked.
#include "raw/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/packed.h"
#include "base/vector.h"
#include "raw/code_names.h"
#include "raw/events.h"
#include "raw/heap.h"
#include "raw/paths.h"
#include "raw/regions.h"
#include "raw/stretches.h"
#include "raw/times.h"
#include "raw/tools.h"

enum {
  BATCH_BYTES = 32 << 10,
  MAX_RECORD_BYTES = sizeof(RawCounts) + RAW_MAX_COUNTERS * (1 + PACKED_NUMBER_MAX_BYTES),
};

typedef struct {
  uint64_t first_chunk, parent_chunk;
  uint32_t inherited_counters;
  bool continues;
  uint64_t chunk;     // the one being read; 0 once the log is broken
  uint64_t position;  // of the next record
  uint64_t end;       // of the chunk
} Log;

struct RawReader {
  int descriptor;
  uint64_t size;
  int64_t birth_time;
  RawHeader header;
  VECTOR(Log) logs;
  Map log_numbers;  // a first chunk's offset to its log's number, plus one
  Map chunks;       // the offsets of all that were entered
  VECTOR(char) batch;
  const char *damage;
};

void raw_reader_note_damage(RawReader *reader, const char *cause) {
  if (!reader->damage) reader->damage = cause;
}

const char *raw_reader_damage(const RawReader *reader) { return reader->damage; }
const RawHeader *raw_reader_header(const RawReader *reader) { return &reader->header; }
uint64_t raw_reader_size(const RawReader *reader) { return reader->size; }
int64_t raw_reader_birth_time(const RawReader *reader) { return reader->birth_time; }

void raw_reader_copy(RawReader *reader, uint64_t offset, void *bytes, size_t size) {
  size_t done = 0;
  while (done < size && offset < reader->size) {
    ssize_t got = pread(reader->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += (size_t)got;
  }
  if (done == size) return;
  memset((char *)bytes + done, 0, size - done);
  raw_reader_note_damage(reader, "part of it is missing");
}

static bool has_magic(const RawHeader *header) { return memcmp(header->magic, RAW_MAGIC, sizeof header->magic) == 0; }

RawReader *raw_reader_open(const char *path, bool may_be_erased, Error *err) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    error_set(err, "cannot read %s: %s", path, strerror(errno));
    return NULL;
  }
  if (!may_be_erased) TEMP_FAILURE_RETRY(fcntl(descriptor, F_OFD_SETLKW, &(struct flock){.l_type = F_RDLCK}));
  if (may_be_erased) posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);  // all is in memory but the holes
  RawReader *reader = memory_zeroed(1, sizeof *reader);
  reader->descriptor = descriptor;
  struct statx status;
  if (statx(descriptor, "", AT_EMPTY_PATH, STATX_TYPE | STATX_SIZE | STATX_BTIME, &status) == 0 &&
      S_ISREG(status.stx_mode)) {
    reader->size = status.stx_size;
    reader->birth_time = status.stx_mask & STATX_BTIME ? status.stx_btime.tv_sec : 0;
  }
  raw_reader_copy(reader, 0, &reader->header, sizeof reader->header);
  if (has_magic(&reader->header)) return reader;
  error_set(err, "%s is not a raw file of this version of census", path);
  raw_reader_close(reader);
  return NULL;
}

void raw_reader_close(RawReader *reader) {
  close(reader->descriptor);
  VECTOR_FREE(&reader->logs);
  VECTOR_FREE(&reader->batch);
  map_free(&reader->log_numbers);
  map_free(&reader->chunks);
  free(reader);
}

static bool break_log(RawReader *reader, Log *log, const char *cause) {
  raw_reader_note_damage(reader, cause);
  log->chunk = 0;
  return false;
}

static bool enter_chunk(RawReader *reader, Log *log, uint64_t offset, RawChunk *chunk) {
  if (offset < RAW_HEADER_BYTES || offset % RAW_PAGE || map_get(&reader->chunks, offset))
    return break_log(reader, log, "a link between its chunks is wrong");
  raw_reader_copy(reader, offset, chunk, sizeof *chunk);
  if (chunk->magic != RAW_CHUNK_MAGIC || chunk->size < sizeof *chunk || reader->size < offset + sizeof *chunk)
    return break_log(reader, log, "a chunk's header is overwritten");
  map_put(&reader->chunks, offset, 1);
  if (chunk->size > reader->size - offset) {
    raw_reader_note_damage(reader, "part of it is missing");
    chunk->size = reader->size - offset;
  }
  log->chunk = offset;
  log->position = offset + sizeof *chunk;
  log->end = offset + chunk->size;
  return true;
}

size_t raw_reader_find_logs(RawReader *reader) {
  raw_reader_copy(reader, 0, &reader->header, sizeof reader->header);
  if (!has_magic(&reader->header)) raw_reader_note_damage(reader, "its header is overwritten");
  size_t known = reader->logs.count;
  RawChunk chunk;
  for (uint64_t offset = reader->header.last_log; offset && !map_get(&reader->log_numbers, offset);
       offset = chunk.previous_log) {
    Log log = {.first_chunk = offset};
    if (!enter_chunk(reader, &log, offset, &chunk)) break;
    log.parent_chunk = chunk.parent_log;
    log.inherited_counters = chunk.inherited_counters < RAW_MAX_COUNTERS ? chunk.inherited_counters : RAW_MAX_COUNTERS;
    log.continues = chunk.continues;
    VECTOR_PUSH(&reader->logs, log);
  }
  Log *logs = reader->logs.items;
  for (size_t low = known, high = reader->logs.count; low + 1 < high; low++, high--) {
    Log newer = logs[low];
    logs[low] = logs[high - 1];
    logs[high - 1] = newer;
  }
  for (size_t i = known; i < reader->logs.count; i++) map_put(&reader->log_numbers, logs[i].first_chunk, i + 1);
  return reader->logs.count;
}

uint32_t raw_reader_log_at(const RawReader *reader, uint64_t offset) {
  return (uint32_t)map_get(&reader->log_numbers, offset) - 1;
}

uint32_t raw_reader_parent_log(const RawReader *reader, uint32_t log, uint32_t *inherited_counters) {
  uint32_t parent = raw_reader_log_at(reader, reader->logs.items[log].parent_chunk);
  *inherited_counters = parent < log ? reader->logs.items[log].inherited_counters : 0;
  return parent < log && !reader->logs.items[log].continues ? parent : RAW_NO_LOG;
}

uint32_t raw_reader_continued_log(const RawReader *reader, uint32_t log) {
  uint32_t parent = raw_reader_log_at(reader, reader->logs.items[log].parent_chunk);
  return parent < log && reader->logs.items[log].continues ? parent : RAW_NO_LOG;
}

static bool has_strings(const RawRecord *record, size_t offset, uint64_t count) {
  const char *next = (const char *)record + offset, *end = (const char *)record + record->size;
  for (; count; count--, next++)
    if (!(next = memchr(next, 0, (size_t)(end - next)))) return false;
  return true;
}

static bool mapping_is_sound(const RawMapping *mapping) {
  if (mapping->end < mapping->start) return false;
  if (mapping->kind == RAW_MAPPING_FILE) return has_strings(&mapping->record, offsetof(RawMapping, data), 1);
  if (mapping->kind == RAW_MAPPING_VDSO) return mapping->end - mapping->start <= mapping->record.size - sizeof *mapping;
  return mapping->kind == RAW_MAPPING_ANONYMOUS;
}

static bool leads_somewhere(const RawUnit *unit, const RawBlock *block, RawArc arc, uint16_t target) {
  return !(block->arcs >> arc & 1) || target == RAW_OUTSIDE || target < unit->block_count;
}

static bool unit_is_sound(const RawUnit *unit) {
  uint64_t size = offsetof(RawUnit, blocks) + (uint64_t)unit->block_count * sizeof(RawBlock), counters = 0;
  if (unit->block_count > RAW_MAX_BLOCKS || size > unit->record.size) return false;
  for (const RawBlock *block = unit->blocks; block < unit->blocks + unit->block_count; block++) {
    if (block->arcs >> RAW_ARC_KINDS || !(block->arcs >> RAW_ARC_BODY & 1) || block->counted & ~block->arcs ||
        !leads_somewhere(unit, block, RAW_ARC_TAKEN, block->taken) ||
        !leads_somewhere(unit, block, RAW_ARC_NEXT, block->next))
      return false;
    size += block->size;
    unsigned covered = 0;
    while (unit->has_steps && covered < block->size && size < unit->record.size && ((const RawStep *)unit)[size].length)
      covered += ((const RawStep *)unit)[size++].length;
    if (unit->has_steps && covered != block->size) return false;
    counters += raw_block_counters(block);
  }
  return size <= unit->record.size && counters && unit->first_counter + counters <= RAW_MAX_COUNTERS;
}

static bool record_is_sound(const RawRecord *record) {
  static const size_t least_sizes[] = {
      [RAW_PROCESS] = sizeof(RawProcess),
      [RAW_THREAD] = sizeof(RawThread),
      [RAW_MAPPING] = sizeof(RawMapping),
      [RAW_UNIT] = sizeof(RawUnit),
      [RAW_CUT] = sizeof(RawCut),
      [RAW_TALLY] = sizeof(RawTally),
      [RAW_SEGMENT] = sizeof(RawSegment),
      [RAW_TENANCY] = sizeof(RawTenancy),
      [RAW_COUNTS] = sizeof(RawCounts),
      [RAW_WARNING] = sizeof(RawWarning),
      [RAW_ROOM] = sizeof(RawRoom),
      [RAW_PACKED_CELLS] = sizeof(RawPackedCells),
      [RAW_TIMES] = sizeof(RawTimes),
      [RAW_REGION] = sizeof(RawRegion),
      [RAW_REGION_END] = sizeof(RawRegionEnd),
      [RAW_STRETCHES] = sizeof(RawStretches),
      [RAW_BEQUEST] = sizeof(RawRecord),
      [RAW_HEAP] = sizeof(RawHeap),
      [RAW_HEAP_ITEMS] = sizeof(RawHeapItems),
      [RAW_METRIC] = sizeof(RawMetric),
      [RAW_CONTEXT] = sizeof(RawContext),
      [RAW_OBJECT] = sizeof(RawObject),
      [RAW_CHARGES] = sizeof(RawCharges),
      [RAW_EVENT_ITEMS] = sizeof(RawEventItems),
      [RAW_NODE_EVENTS] = sizeof(RawNodeEvents),
      [RAW_CODE_NAME] = sizeof(RawCodeName),
      [RAW_CODE_LINES] = sizeof(RawCodeLines),
  };
  if (!record->type || record->type >= COUNT_OF(least_sizes) || record->size < least_sizes[record->type]) return false;
  const void *whole = record;
  switch (record->type) {
    case RAW_PROCESS:
      return has_strings(record, offsetof(RawProcess, strings), 2);
    case RAW_MAPPING:
      return mapping_is_sound(whole);
    case RAW_UNIT:
      return unit_is_sound(whole);
    case RAW_TALLY:
      return ((const RawTally *)whole)->kind <= RAW_TALLY_SYSCALL_CPU_NS;
    case RAW_SEGMENT:
      return (uint64_t)((const RawSegment *)whole)->first_counter + ((const RawSegment *)whole)->count <=
             RAW_MAX_COUNTERS;
    case RAW_COUNTS:
      return ((const RawCounts *)whole)->size <= record->size - sizeof(RawCounts);
    case RAW_WARNING:
      return has_strings(record, offsetof(RawWarning, text), 1);
    case RAW_REGION:
      return has_strings(record, offsetof(RawRegion, name), 1);
    case RAW_REGION_END:
      return has_strings(record, offsetof(RawRegionEnd, name), 1);
    case RAW_OBJECT:
      return has_strings(record, offsetof(RawObject, strings), 2);
    case RAW_CODE_NAME:
      return ((const RawCodeName *)whole)->start < ((const RawCodeName *)whole)->end &&
             has_strings(record, offsetof(RawCodeName, name), 1);
    case RAW_CODE_LINES:
      return ((const RawCodeLines *)whole)->size <= record->size - sizeof(RawCodeLines);
    case RAW_PACKED_CELLS:
      return ((const RawPackedCells *)whole)->size <= record->size - offsetof(RawPackedCells, bytes);
    default:
      return true;
  }
}

static RawRecord peek(RawReader *reader, const Log *log) {
  RawRecord record = {0};
  if (log->end - log->position >= sizeof record) raw_reader_copy(reader, log->position, &record, sizeof record);
  return record;
}

// The size of the log's next record, in this chunk or a later one; 0 when there is none yet.
static uint32_t seek_record(RawReader *reader, Log *log) {
  while (log->chunk) {
    // In this order: a chunk that has a successor gets no more records.
    RawChunk chunk;
    raw_reader_copy(reader, log->chunk, &chunk, sizeof chunk);
    uint32_t size = peek(reader, log).size;
    if (size || !chunk.next) return size;
    enter_chunk(reader, log, chunk.next, &chunk);
  }
  return 0;
}

// The size of the whole record at an offset in the batch, or 0.
static size_t size_in_batch(const RawReader *reader, size_t at) {
  if (reader->batch.count - at < sizeof(RawRecord)) return 0;
  uint32_t size = ((const RawRecord *)(reader->batch.items + at))->size;
  return size % 8 == 0 && size <= reader->batch.count - at ? size : 0;
}

static void read_batch(RawReader *reader, const Log *log, size_t size) {
  VECTOR_RESERVE(&reader->batch, size);
  reader->batch.count = size;
  raw_reader_copy(reader, log->position, reader->batch.items, size);
}

size_t raw_reader_visit(RawReader *reader, uint32_t log_number, RawVisitor *visitor, void *context) {
  Log *log = &reader->logs.items[log_number];
  size_t size = seek_record(reader, log), room = log->end - log->position;
  if (!size) return 0;
  if (size % 8 || size > room || size > MAX_RECORD_BYTES) return break_log(reader, log, "a record's size is wrong");
  if (size > BATCH_BYTES && peek(reader, log).type == RAW_ERASED) {
    log->position += size;
    return size;
  }

  // A copy may see a record's size before its contents, so it takes one to find the records and another to read them.
  read_batch(reader, log, size > BATCH_BYTES ? size : room < BATCH_BYTES ? room : BATCH_BYTES);
  size_t at = 0;
  while ((size = size_in_batch(reader, at))) at += size;
  read_batch(reader, log, at);

  for (at = 0; (size = size_in_batch(reader, at)); at += size) {
    const RawRecord *record = (const RawRecord *)(reader->batch.items + at);
    if (record->type == RAW_ERASED) continue;
    if (record_is_sound(record))
      visitor(context, log_number, log->position + at, record);
    else
      raw_reader_note_damage(reader, "a record is overwritten");
  }
  log->position += at;
  return at;
}
