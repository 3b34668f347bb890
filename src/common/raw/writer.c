// Takes extents of the raw file and maps them with mremap, which needs no descriptor.
#include "raw/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/memory.h"

enum {
  FIRST_CHUNK_BYTES = 256 << 10,
  MAX_CHUNK_BYTES = 2 << 20,
  FIRST_COMMIT_BYTES = 2 * RAW_PAGE,
  MAX_COMMIT_BYTES = 128 << 10,
  LEAST_HOP_BYTES = 64 << 10,
};

void raw_writer_note_loss(RawWriter *writer, RawLoss loss) {
  __atomic_fetch_or(&writer->header->losses, loss, __ATOMIC_RELAXED);
  writer->lost = true;
}

static long map_again(RawWriter *writer, const void *from, size_t size, void *to) {
  long result;
  do result = KERNEL(SYS_mremap, from, 0, size, MREMAP_MAYMOVE | (to ? MREMAP_FIXED : 0), to);
  while (to && !writer->mapped(result, size));
  return result;
}

// A mapping can only be made from one that covers its first page, so the cursor hops forward through the file.
static bool move_cursor(RawWriter *writer, uint64_t offset) {
  for (uint64_t hop = UINT64_MAX; writer->cursor_offset < offset;) {
    if (hop > offset - writer->cursor_offset) hop = offset - writer->cursor_offset;
    long span = map_again(writer, writer->cursor, hop + RAW_PAGE, NULL);
    if (kernel_failed(span)) {
      if (hop > LEAST_HOP_BYTES)
        hop = ALIGN_UP(hop / 2, RAW_PAGE);
      else if (writer->mapped(span, hop + RAW_PAGE))
        return false;
      continue;
    }
    long moved;
    do moved = KERNEL(SYS_mremap, span + hop, RAW_PAGE, RAW_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, writer->cursor);
    while (kernel_failed(moved) && !writer->mapped(moved, 0));
    KERNEL(SYS_munmap, span, kernel_failed(moved) ? hop + RAW_PAGE : hop);
    if (kernel_failed(moved)) return false;
    writer->cursor_offset += hop;
  }
  return true;
}

static void map_private(RawWriter *writer, void *address, size_t size) {
  long result;
  do result = KERNEL(SYS_mmap, address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  while (!writer->mapped(result, size));
}

// Unlike a store, this reports a full disk instead of raising SIGBUS.
static bool commit(RawWriter *writer, void *address, size_t size) {
  if (KERNEL(SYS_madvise, address, size, MADV_POPULATE_WRITE) == 0) return true;
  raw_writer_note_loss(writer, RAW_LOSS_NO_SPACE);
  return false;
}

static bool map_part(RawWriter *writer, void *address, uint64_t offset, size_t size, size_t needed) {
  if (writer->shortcut && writer->shortcut(offset, needed, address, size)) return true;
  return move_cursor(writer, offset) && !kernel_failed(map_again(writer, writer->cursor, size, address));
}

uint64_t raw_writer_take_extent(RawWriter *writer, size_t size) {
  uint64_t offset = __atomic_fetch_add(&writer->header->used, size, __ATOMIC_RELAXED);
  if (offset < writer->used || offset % RAW_PAGE || offset > writer->capacity || size > writer->capacity - offset)
    return 0;
  writer->used = offset + size;
  return offset;
}

static uint64_t map_extent(RawWriter *writer, void *address, size_t size, size_t committed) {
  if (!writer->lost) {
    uint64_t offset = raw_writer_take_extent(writer, size);
    if (!offset)
      raw_writer_note_loss(writer, RAW_LOSS_NO_SPACE);
    else if (!map_part(writer, address, offset, size, committed))
      raw_writer_note_loss(writer, RAW_LOSS_NO_MEMORY);
    else if (commit(writer, address, committed))
      return offset;
  }
  map_private(writer, address, size);
  return 0;
}

uint64_t raw_writer_map_extent(RawWriter *writer, void *address, size_t size) {
  return map_extent(writer, address, size, size);
}

long raw_writer_open(RawWriter *writer, const char *path, void *windows, size_t size, RawMappingHook *mapped) {
  if (size < RAW_HEADER_BYTES + RAW_PAGE + FIRST_CHUNK_BYTES) return -ENOMEM;
  long file = KERNEL(SYS_open, path, O_RDWR | O_CLOEXEC);
  if (file < 0) return file;
  long result =
      KERNEL(SYS_mmap, windows, RAW_HEADER_BYTES + RAW_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
  long file_size = KERNEL(SYS_lseek, file, 0, SEEK_END);
  KERNEL(SYS_close, file);
  if (kernel_failed(result)) return result;
  if (file_size < RAW_HEADER_BYTES) return -EINVAL;
  KERNEL(SYS_madvise, windows, RAW_HEADER_BYTES + RAW_PAGE, MADV_RANDOM);  // no read-ahead of holes; copies inherit it
  *writer = (RawWriter){
      .header = windows,
      .capacity = (uint64_t)file_size,
      .used = RAW_HEADER_BYTES,
      .cursor = (uint8_t *)windows + RAW_HEADER_BYTES,
      .cursor_offset = RAW_HEADER_BYTES,
      .next_window = (uint8_t *)windows + RAW_HEADER_BYTES + RAW_PAGE,
      .windows_end = (uint8_t *)windows + size,
      .mapped = mapped,
  };
  return 0;
}

// Returns the chunk's offset in the file, or 0.
static uint64_t start_chunk(RawWriter *writer, size_t size) {
  if (writer->chunk && !writer->lost) KERNEL(SYS_madvise, writer->chunk, writer->chunk_size, MADV_DONTNEED);
  if (writer->chunk && size > (size_t)(writer->windows_end - writer->next_window)) {
    raw_writer_note_loss(writer, RAW_LOSS_NO_MEMORY);
    writer->next_window = (uint8_t *)writer->chunk;  // nothing more is kept, so any memory will do
  }
  writer->chunk = (RawChunk *)writer->next_window;
  writer->next_window += size;
  uint64_t offset = map_extent(writer, writer->chunk, size, FIRST_COMMIT_BYTES);
  *writer->chunk = (RawChunk){.magic = RAW_CHUNK_MAGIC, .size = size};
  writer->chunk_offset = offset;
  writer->chunk_size = size;
  writer->chunk_used = sizeof(RawChunk);
  writer->chunk_committed = offset ? FIRST_COMMIT_BYTES : size;
  return offset;
}

static void start_log(RawWriter *writer, uint32_t inherited_counters, bool continues) {
  uint64_t parent = writer->log;
  writer->log = start_chunk(writer, FIRST_CHUNK_BYTES);
  if (!writer->log) return;
  RawChunk *first = writer->chunk;
  first->parent_log = parent;
  first->inherited_counters = inherited_counters;
  first->continues = continues;
  first->previous_log = __atomic_load_n(&writer->header->last_log, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&writer->header->last_log, &first->previous_log, writer->log, false,
                                      __ATOMIC_RELEASE, __ATOMIC_RELAXED))
    continue;
}

void raw_writer_start_log(RawWriter *writer, uint32_t inherited_counters) {
  start_log(writer, inherited_counters, false);
}

void raw_writer_continue_log(RawWriter *writer) { start_log(writer, 0, true); }

uint32_t raw_writer_new_id(RawWriter *writer) {
  return __atomic_add_fetch(&writer->header->last_id, 1, __ATOMIC_RELAXED);
}

static bool commit_through(RawWriter *writer, size_t needed) {
  if (needed <= writer->chunk_committed) return true;
  size_t step = writer->chunk_committed < MAX_COMMIT_BYTES ? writer->chunk_committed : MAX_COMMIT_BYTES;
  size_t end = ALIGN_UP(needed, step);
  end = end < writer->chunk_size ? ALIGN_UP(end, RAW_PAGE) : writer->chunk_size;
  size_t start = writer->chunk_committed;
  if (writer->shortcut) writer->shortcut(writer->chunk_offset + start, end - start, NULL, 0);
  if (!commit(writer, (uint8_t *)writer->chunk + start, end - start)) return false;
  writer->chunk_committed = end;
  return true;
}

void *raw_writer_reserve(RawWriter *writer, RawType type, size_t size) {
  size = ALIGN_UP(size, 8);
  while (writer->chunk_used + size > writer->chunk_size || !commit_through(writer, writer->chunk_used + size)) {
    size_t usual = writer->chunk_size < MAX_CHUNK_BYTES / 2 ? 2 * writer->chunk_size : MAX_CHUNK_BYTES;
    size_t needed = ALIGN_UP(sizeof(RawChunk) + size, RAW_PAGE);
    RawChunk *previous = writer->chunk;
    uint64_t offset = start_chunk(writer, needed > usual ? needed : usual);
    if (offset) __atomic_store_n(&previous->next, offset, __ATOMIC_RELEASE);
  }
  RawRecord *record = (RawRecord *)((uint8_t *)writer->chunk + writer->chunk_used);
  record->type = type;
  return record;
}

void raw_writer_publish(RawWriter *writer, RawRecord *record, size_t size) {
  size = ALIGN_UP(size, 8);
  writer->chunk_used += size;
  __atomic_store_n(&record->size, (uint32_t)size, __ATOMIC_RELEASE);
}

uint64_t raw_writer_offset_of(const RawWriter *writer, const RawRecord *record) {
  return writer->chunk_offset ? writer->chunk_offset + (uint64_t)((const char *)record - (char *)writer->chunk) : 0;
}
