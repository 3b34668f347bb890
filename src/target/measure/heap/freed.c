// A bit for each word, in bitmaps of a page each. Large blocks are few, so they are kept as ranges.
#include "measure/heap/freed.h"

#include <sys/param.h>

#include "base/map.h"
#include "engine/layout.h"

enum { WORD = 8, BYTE_BITS = 8, BITMAP_BYTES = PAGE / WORD / BYTE_BITS, LARGE_BYTES = 16 * PAGE };

static Map bitmaps;  // by page number
static Ranges large_blocks;

static void add_within_page(uint64_t start, uint64_t end) {
  uint8_t *bitmap = map_get_pointer(&bitmaps, start / PAGE);
  if (!bitmap) map_put(&bitmaps, start / PAGE, (uintptr_t)(bitmap = memory_zeroed(BITMAP_BYTES, 1)));
  for (uint64_t word = start / WORD; word * WORD < end; word++)
    bitmap[word / BYTE_BITS % BITMAP_BYTES] |= (uint8_t)(1U << word % BYTE_BITS);
}

void freed_add(AddressRange block) {
  if (block.end - block.start >= LARGE_BYTES) {
    ranges_add(&large_blocks, block);
    return;
  }
  for (uint64_t end; block.start < block.end; block.start = end)
    add_within_page(block.start, end = MIN(block.end, ALIGN_UP(block.start + 1, PAGE)));
}

bool freed_has(uint64_t address) {
  const uint8_t *bitmap = map_get_pointer(&bitmaps, address / PAGE);
  uint64_t word = address / WORD;
  return (bitmap && (bitmap[word / BYTE_BITS % BITMAP_BYTES] >> word % BYTE_BITS & 1)) ||
         ranges_overlap(&large_blocks, (AddressRange){address, address + 1});
}
