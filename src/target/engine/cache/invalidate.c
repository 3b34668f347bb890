// Indexes units by the pages that they came from, but only once some code has changed: most programs never need it.
#include "engine/cache/invalidate.h"

#include <string.h>

#include "base/map.h"
#include "engine/cache/lookup.h"
#include "engine/reuse/kept.h"

enum { FEW_DROPPED_UNITS = 1 << 14 };

typedef struct {
  HeapReference unit, next;
} Resident;

KEPT static Map pages;  // page number to its first Resident
KEPT static size_t indexed[AREA_COUNT];
KEPT static size_t dropped_count;

static void patch_point(Unit *unit, const Point *point) {
  CacheAddress code = cache_address(unit->code) + point->code;
  if (point->kind == POINT_LANDING) __atomic_store_n(code, (uint8_t)point->detail, __ATOMIC_RELAXED);
  if (point->kind != POINT_BACK_EDGE) return;
  Emitter *e = &cache.areas[AREA_STUBS];
  CacheAddress stub = e->at;
  unit_emit_cut_exit(e, unit, *point, EXIT_CUT);
  patch_branch(code, stub);
}

void invalidate_unit(Unit *unit) {
  if (unit->dropped) return;
  cache_reserve_stubs();
  Entry *entry = heap_pointer(unit->entry);
  if (entry->trace == heap_reference(unit)) entry->trace = 0;
  if (entry_unit(entry) == unit) {
    __atomic_store_n(&entry->unit, 0, __ATOMIC_RELEASE);
    for (Port port = PORT_LOOKUP; port < PORT_COUNT; port++) lookup_remove(entry, port);
    for (Port port = PORT_JUMP; port < PORT_LOOKUP; port++)
      if (entry->ports[port]) entry_set_port(entry, port, NULL);
  }
  for (uint32_t i = 0; i < unit->point_count; i++) patch_point(unit, &unit->points[i]);
  unit->dropped = true;
  dropped_count++;
}

bool invalidate_has_left_waste(void) {
  if (dropped_count <= FEW_DROPPED_UNITS) return false;
  size_t count = 0;
  for (Area area = 0; area < AREA_COUNT; area++) count += units_count(area);
  return dropped_count > count / 4 * 3;
}

static void index_unit(Unit *unit) {
  for (size_t i = 0; i < unit->block_count; i++) {
    TargetAddress start = unit_block_address(unit, i);
    for (uint64_t page = start / PAGE; page <= (start + unit->blocks[i].size - 1) / PAGE; page++) {
      Resident *first = heap_pointer((HeapReference)map_get(&pages, page));
      if (first && first->unit == heap_reference(unit)) continue;
      Resident *resident = arena_allocate(&cache.arena, sizeof *resident);
      *resident = (Resident){heap_reference(unit), heap_reference(first)};
      map_put(&pages, page, heap_reference(resident));
    }
  }
}

static void invalidate_page(uint64_t page) {
  for (Resident *resident = heap_pointer((HeapReference)map_get(&pages, page)); resident;
       resident = heap_pointer(resident->next))
    invalidate_unit(heap_pointer(resident->unit));
  map_remove(&pages, page);
}

void invalidate_prepare(void) {
  for (Area area = 0; area < AREA_COUNT; area++)
    while (indexed[area] < units_count(area)) index_unit(units_get(area, indexed[area]++));
}

void invalidate_range(TargetAddress start, TargetAddress end) {
  invalidate_prepare();
  uint64_t first = start / PAGE, count = (end - 1) / PAGE + 1 - first;
  if (count <= pages.capacity) {
    for (uint64_t i = 0; i < count; i++) invalidate_page(first + i);
    return;
  }
  for (size_t i = 0; i < pages.capacity; i++)
    while (pages.slots[i].value && pages.slots[i].key - first < count) invalidate_page(pages.slots[i].key);
}

void invalidate_everything(void) {
  for (Area area = 0; area < AREA_COUNT; area++)
    for (size_t i = 0; i < units_count(area); i++) invalidate_unit(units_get(area, i));
}

void invalidate_forget(void) {
  map_free(&pages);
  memset(indexed, 0, sizeof indexed);
  dropped_count = 0;
}
