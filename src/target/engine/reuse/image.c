// The file holds the header and the KEPT variables, then each part from a page boundary.
#include "engine/reuse/image.h"

#include <assert.h>
#include <nmmintrin.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/map.h"
#include "base/memory.h"
#include "engine/cache/flush.h"
#include "engine/cache/lookup.h"
#include "engine/code_map.h"
#include "engine/counters.h"
#include "engine/linux/limits.h"

enum { PART_HEAP = AREA_COUNT, PART_LOOKUP, PIECE_BYTES = 128 << 10 };
static_assert(PART_LOOKUP + 1 == IMAGE_PARTS, "each area of the cache is a part");

extern char __start_census_kept[], __stop_census_kept[];  // NOLINT(bugprone-reserved-identifier): from the linker

static size_t kept_size(void) { return (size_t)(__stop_census_kept - __start_census_kept); }
static size_t first_part_offset(void) { return ALIGN_UP(sizeof(ImageHeader) + kept_size(), PAGE); }

bool image_describe(ImageHeader *header) {
  for (Area area = 0; area < AREA_COUNT; area++) header->parts[area] = cache_pages(area);
  header->parts[PART_HEAP] = heap_pages();
  header->parts[PART_LOOKUP] = lookup_pages();
  return header->parts[PART_LOOKUP].size && !cache_is_flushing() && cache.precision < PRECISION_STEPS &&
         !counters_are_movable();
}

size_t image_size(const ImageHeader *header) {
  size_t size = first_part_offset();
  for (size_t i = 0; i < IMAGE_PARTS; i++) size += header->parts[i].size;
  return size;
}

// Four checksums side by side, since each step of one waits for the last.
typedef struct {
  uint64_t lanes[4];
} Checksum;

// The size is a multiple of 32.
__attribute__((target("sse4.2"))) static void add_to_checksum(Checksum *sum, const void *bytes, size_t size) {
  uint64_t a = sum->lanes[0], b = sum->lanes[1], c = sum->lanes[2], d = sum->lanes[3];
  for (const uint64_t *word = bytes, *end = word + size / sizeof *word; word < end; word += COUNT_OF(sum->lanes)) {
    a = _mm_crc32_u64(a, word[0]);
    b = _mm_crc32_u64(b, word[1]);
    c = _mm_crc32_u64(c, word[2]);
    d = _mm_crc32_u64(d, word[3]);
  }
  *sum = (Checksum){{a, b, c, d}};
}

static Checksum start_checksum(const ImageHeader *header, const void *kept) {
  uint64_t of_header = hash_bytes(&header->key, sizeof *header - offsetof(ImageHeader, key)),
           of_kept = hash_bytes(kept, kept_size());
  return (Checksum){{(uint32_t)of_header, of_header >> 32, (uint32_t)of_kept, of_kept >> 32}};
}

bool image_is_sound(int file, const ImageHeader *header) {
  size_t size = image_size(header);
  long start = KERNEL(SYS_mmap, 0, size, PROT_READ, MAP_SHARED, file, 0);
  if (kernel_failed(start)) return false;
  Checksum sum = start_checksum(header, (const ImageHeader *)start + 1);
  bool is_readable = KERNEL(SYS_madvise, start, size, MADV_POPULATE_READ) == 0;  // or a load would raise SIGBUS
  if (is_readable) add_to_checksum(&sum, (const uint8_t *)start + first_part_offset(), size - first_part_offset());
  KERNEL(SYS_munmap, start, size);
  return is_readable && hash_bytes(&sum, sizeof sum) == header->checksum;
}

static bool write_at(int file, const void *bytes, size_t size, size_t offset) {
  return KERNEL(SYS_pwrite64, file, bytes, size, offset) == (long)size;
}

static bool is_zero_page(const uint8_t *page) { return !page[0] && memcmp(page, page + 1, PAGE - 1) == 0; }

// Leaves holes for the pages that are zero, as much of the heap is. Other threads may still write to the heap, so each
// piece is summed and written from a copy.
static bool write_part(int file, MemoryRange part, size_t offset, Checksum *sum) {
  _Alignas(PAGE) uint8_t piece[PIECE_BYTES];
  for (size_t done = 0, size; done < part.size; done += size) {
    size = MIN(part.size - done, sizeof piece);
    add_to_checksum(sum, memcpy(piece, part.start + done, size), size);
    for (size_t start = 0, end = 0; start < size; start = end += PAGE) {
      while (end < size && !is_zero_page(piece + end)) end += PAGE;
      if (end > start && !write_at(file, piece + start, end - start, offset + done + start)) return false;
    }
  }
  return true;
}

bool image_write(int file, ImageHeader *header) {
  Checksum sum = start_checksum(header, __start_census_kept);
  size_t offset = first_part_offset();
  for (size_t i = 0; i < IMAGE_PARTS; offset += header->parts[i++].size)
    if (!write_part(file, header->parts[i], offset, &sum)) return false;
  header->checksum = hash_bytes(&sum, sizeof sum);
  return KERNEL(SYS_ftruncate, file, offset) == 0 && write_at(file, header, sizeof *header, 0) &&
         write_at(file, __start_census_kept, kept_size(), sizeof *header);
}

static bool map_part(int file, MemoryRange part, size_t offset, bool is_code) {
  int protection = PROT_READ | PROT_WRITE | (is_code ? PROT_EXEC : 0);
  long result;
  do result = KERNEL(SYS_mmap, part.start, part.size, protection, MAP_PRIVATE | MAP_FIXED_NOREPLACE, file, offset);
  while (!limits_charge(result, part.size));
  return !kernel_failed(result);
}

bool image_adopt(int file, const ImageHeader *header) {
  const MemoryRange *parts = header->parts;
  size_t mapped = 0, offset = first_part_offset();
  while (mapped < IMAGE_PARTS && map_part(file, parts[mapped], offset, mapped < AREA_COUNT))
    offset += parts[mapped++].size;
  if (mapped < IMAGE_PARTS ||
      KERNEL(SYS_pread64, file, __start_census_kept, kept_size(), sizeof *header) != (long)kept_size()) {
    while (mapped--) KERNEL(SYS_munmap, parts[mapped].start, parts[mapped].size);
    return false;
  }
  heap_inherit(parts[PART_HEAP]);
  cache_inherit();
  code_map_inherit();
  return true;
}
