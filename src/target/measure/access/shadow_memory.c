// The shadow memory of census/tool.h. It lies among the threads' areas, in small pages that the kernel fills only when
// touched.
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "base/vector.h"
#include "census/tool.h"
#include "engine/linux/limits.h"
#include "engine/thread.h"

enum { MAX_CELL_BYTES = 64, UNIT = CENSUS_SHADOW_PAGE, ENTRIES = 1 << 16, TABLE_UNITS = sizeof(void *) };

typedef VECTOR(uint8_t *) Blocks;

typedef struct {
  CensusShadow shown;
  Blocks pages, tables;
} Shadow;

enum { SHADOW_UNITS = ALIGN_UP(sizeof(Shadow), UNIT) / UNIT };

static Blocks spare[MAX_CELL_BYTES + 1];  // zeroed, by their size in units

static void *take_block(size_t units) {
  static uint8_t *area;
  static size_t used;
  if (spare[units].count) return spare[units].items[--spare[units].count];
  size_t size = units * UNIT;
  if (!area || used + size > THREAD_AREA_BYTES) {
    area = thread_take_area();
    used = 0;
  }
  uint8_t *block = area + used;
  long result = -ENOMEM;
  while (area) {
    result = KERNEL(SYS_mmap, block, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    if (limits_charge(result, size)) break;
  }
  if (kernel_failed(result)) census_refuse("there is no room for more shadow memory");
  KERNEL(SYS_madvise, block, size, MADV_NOHUGEPAGE);
  used += size;
  return block;
}

// Gives whole pages back to the kernel.
static void zero(uint8_t *start, size_t size) {
  uint8_t *first = (uint8_t *)ALIGN_UP((uintptr_t)start, PAGE),
          *last = (uint8_t *)ALIGN_DOWN((uintptr_t)start + size, PAGE);
  if (first >= last || KERNEL(SYS_madvise, first, last - first, MADV_DONTNEED) != 0) first = last = start;
  memset(start, 0, (size_t)(first - start));
  memset(last, 0, (size_t)(start + size - last));
}

static void give_block(void *block, size_t units) {
  zero(block, units * UNIT);
  VECTOR_PUSH(&spare[units], block);
}

CensusShadow *census_shadow_new(size_t cell_bytes) {
  if (!cell_bytes || cell_bytes > MAX_CELL_BYTES)
    census_refuse("a cell of shadow memory has 1 to %d bytes, not %zu", MAX_CELL_BYTES, cell_bytes);
  Shadow *shadow = take_block(SHADOW_UNITS);
  shadow->shown.size = sizeof shadow->shown;
  shadow->shown.cell_bytes = cell_bytes;
  return &shadow->shown;
}

void census_shadow_free(CensusShadow *shadow) {
  Shadow *whole = (Shadow *)shadow;
  if (!whole) return;
  VECTOR_EACH(page, &whole->pages) give_block(*page, shadow->cell_bytes);
  VECTOR_EACH(table, &whole->tables) give_block(*table, TABLE_UNITS);
  VECTOR_FREE(&whole->pages);
  VECTOR_FREE(&whole->tables);
  give_block(whole, SHADOW_UNITS);
}

uint8_t *census_shadow_page(CensusShadow *shadow, uint64_t address) {
  Shadow *whole = (Shadow *)shadow;
  uint8_t ***table = &shadow->tables[(uint16_t)(address >> 32)];
  if (!*table) VECTOR_PUSH(&whole->tables, (uint8_t *)(*table = take_block(TABLE_UNITS)));
  uint8_t **page = &(*table)[(uint16_t)(address >> 16)];
  if (!*page) VECTOR_PUSH(&whole->pages, *page = take_block(shadow->cell_bytes));
  return *page;
}

void census_shadow_clear(CensusShadow *shadow, uint64_t address, uint64_t size) {
  const uint64_t table_span = (uint64_t)ENTRIES * CENSUS_SHADOW_PAGE;
  for (uint64_t left = MIN(size, ENTRIES * table_span), span; left; address += span, left -= span) {
    uint8_t **table = shadow->tables[(uint16_t)(address >> 32)];
    uint8_t *page = table ? table[(uint16_t)(address >> 16)] : NULL;
    span = table ? census_shadow_span(address, left) : MIN(left, table_span - address % table_span);
    if (page) zero(page + (uint16_t)address * shadow->cell_bytes, span * shadow->cell_bytes);
  }
}

void census_shadow_reset(CensusShadow *shadow) {
  VECTOR_EACH(page, &((Shadow *)shadow)->pages) zero(*page, shadow->cell_bytes * UNIT);
}
