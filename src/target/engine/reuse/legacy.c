// Keeps the records one after another, in a list of blocks.
#include "engine/reuse/legacy.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "engine/process.h"
#include "engine/raw_shortcuts.h"
#include "engine/reuse/kept.h"

enum { BLOCK_BYTES = 60 << 10 };

typedef struct Block {
  struct Block *next;
  size_t size, used;
  uint8_t bytes[];
} Block;

KEPT static Block *first, *last;
KEPT static size_t total;
static size_t news;
static bool is_kept;

void legacy_begin(void) { is_kept = true; }

void legacy_keep(const RawRecord *record) {
  if (!is_kept) return;
  size_t size = record->size;
  if (!last || size > last->size - last->used) {
    Block *block = memory_resize(NULL, 1, sizeof *block + MAX(size, BLOCK_BYTES));
    *block = (Block){.size = MAX(size, BLOCK_BYTES)};
    last = *(last ? &last->next : &first) = block;
  }
  memcpy(last->bytes + last->used, record, size);
  last->used += size;
  total += size;
  news += size;
}

void legacy_forget(void) {
  for (Block *next; first; first = next) {
    next = first->next;
    free(first);
  }
  last = NULL;
  total = 0;
}

size_t legacy_size(void) { return total; }

size_t legacy_take_news(void) {
  size_t taken = news;
  news = 0;
  return taken;
}

static bool write_blocks(uint64_t offset, size_t size) {
  RawChunk chunk = {.magic = RAW_CHUNK_MAGIC, .size = size};
  struct iovec parts[RAW_SHORTCUT_PARTS] = {{&chunk, sizeof chunk}};
  size_t count = 1, bytes = sizeof chunk;
  for (Block *block = first; block; block = block->next) {
    parts[count++] = (struct iovec){block->bytes, block->used};
    bytes += block->used;
    if (block->next && count < COUNT_OF(parts)) continue;
    if (!raw_shortcuts_write(offset, parts, count)) return false;
    offset += bytes;
    count = bytes = 0;
  }
  return !count;
}

// As the log's next chunk.
static bool write_at_once(void) {
  if (raw.lost) return false;
  size_t size = ALIGN_UP(sizeof(RawChunk) + total, RAW_PAGE);
  uint64_t offset = raw_writer_take_extent(&raw, size);
  bool is_written = offset && write_blocks(offset, size);
  if (is_written) __atomic_store_n(&raw.chunk->next, offset, __ATOMIC_RELEASE);
  return is_written;
}

uint64_t legacy_publish(void) {
  raw_writer_start_log(&raw, 0);
  raw_writer_publish(&raw, raw_writer_reserve(&raw, RAW_BEQUEST, sizeof(RawRecord)), sizeof(RawRecord));
  if (write_at_once()) return raw.log;
  for (const Block *block = first; block; block = block->next) {
    for (const uint8_t *at = block->bytes; at < block->bytes + block->used; at += ((const RawRecord *)at)->size) {
      const RawRecord *kept = (const RawRecord *)at;
      RawRecord *record = raw_writer_reserve(&raw, kept->type, kept->size);
      memcpy(record + 1, kept + 1, kept->size - sizeof *kept);
      raw_writer_publish(&raw, record, kept->size);
    }
  }
  return raw.log;
}
