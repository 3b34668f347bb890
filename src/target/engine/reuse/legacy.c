// Keeps the records one after another, in a list of blocks.
#include "engine/reuse/legacy.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "engine/process.h"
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

uint64_t legacy_publish(void) {
  raw_writer_start_log(&raw, 0);
  raw_writer_publish(&raw, raw_writer_reserve(&raw, RAW_BEQUEST, sizeof(RawRecord)), sizeof(RawRecord));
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
