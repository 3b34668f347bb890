// The file holds the header and the KEPT variables, then each part from a page boundary.
#include "engine/reuse/image.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/cache/flush.h"
#include "engine/cache/lookup.h"
#include "engine/code_map.h"
#include "engine/counters.h"
#include "engine/linux/limits.h"

enum { PART_HEAP = AREA_COUNT, PART_LOOKUP };
static_assert(PART_LOOKUP + 1 == IMAGE_PARTS, "each area of the cache is a part");

extern char __start_census_kept[], __stop_census_kept[];  // NOLINT(bugprone-reserved-identifier): from the linker

static size_t kept_size(void) { return (size_t)(__stop_census_kept - __start_census_kept); }
static size_t first_part_offset(void) { return ALIGN_UP(sizeof(ImageHeader) + kept_size(), PAGE); }

bool image_describe(ImageHeader *header) {
  for (Area area = 0; area < AREA_COUNT; area++) header->parts[area] = cache_pages(area);
  header->parts[PART_HEAP] = heap_pages();
  header->parts[PART_LOOKUP] = lookup_pages();
  return header->parts[PART_LOOKUP].size && !cache_is_flushing() && cache.precision < PRECISION_STEPS &&
         !counters_are_movable() && !code_map_has_generated_code();
}

size_t image_size(const ImageHeader *header) {
  size_t size = first_part_offset();
  for (size_t i = 0; i < IMAGE_PARTS; i++) size += header->parts[i].size;
  return size;
}

static bool write_at(int file, const void *bytes, size_t size, size_t offset) {
  return KERNEL(SYS_pwrite64, file, bytes, size, offset) == (long)size;
}

static bool is_zero_page(const uint8_t *page) { return !page[0] && memcmp(page, page + 1, PAGE - 1) == 0; }

// Leaves holes for the pages that are zero, as much of the heap is.
static bool write_part(int file, MemoryRange part, size_t offset) {
  for (size_t start = 0, end = 0; start < part.size; start = end += PAGE) {
    while (end < part.size && !is_zero_page(part.start + end)) end += PAGE;
    if (end > start && !write_at(file, part.start + start, end - start, offset + start)) return false;
  }
  return true;
}

bool image_write(int file, const ImageHeader *header) {
  size_t offset = first_part_offset();
  for (size_t i = 0; i < IMAGE_PARTS; offset += header->parts[i++].size)
    if (!write_part(file, header->parts[i], offset)) return false;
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
