// Finds units and points by cache address.
#include "engine/cache/unit.h"

#include <string.h>

#include "base/search.h"
#include "engine/reuse/kept.h"

// By rising address. Signal handlers read these unlocked, so outgrown arrays stay until the next flush.
KEPT static struct {
  HeapReference *units;
  size_t count, capacity;
} lists[AREA_COUNT];

static Area area_of(const Unit *unit) {
  return unit->kind == UNIT_TRACE ? AREA_TRACES : unit->kind == UNIT_HOT ? AREA_HOT : AREA_STUBS;
}

void unit_register(Unit *unit) {
  __typeof__(*lists) *list = &lists[area_of(unit)];
  if (list->count == list->capacity) {
    list->capacity = 2 * list->capacity + 256;
    HeapReference *units = arena_allocate(&cache.arena, list->capacity * sizeof *units);
    if (list->count) memcpy(units, list->units, list->count * sizeof *units);
    __atomic_store_n(&list->units, units, __ATOMIC_RELEASE);
  }
  list->units[list->count] = heap_reference(unit);
  __atomic_store_n(&list->count, list->count + 1, __ATOMIC_RELEASE);
}

size_t units_count(Area area) { return __atomic_load_n(&lists[area].count, __ATOMIC_ACQUIRE); }

Unit *units_get(Area area, size_t index) {
  return heap_pointer(__atomic_load_n(&lists[area].units, __ATOMIC_ACQUIRE)[index]);
}

void units_forget(void) { memset(lists, 0, sizeof lists); }

Unit *unit_at(CacheAddress address) {
  CacheOffset offset = cache_offset(address);
  for (Area area = AREA_STUBS; area-- > 0;) {
    size_t count = units_count(area);
    if (!count || offset < units_get(area, 0)->code) continue;
    return units_get(area, SEARCH(i, 1, count, units_get(area, i)->code <= offset) - 1);
  }
  return NULL;
}

const Point *unit_point_at(const Unit *unit, CacheAddress address) {
  size_t code = cache_offset(address) - unit->code;
  for (const Point *point = unit->points; point < unit->points + unit->point_count && point->code <= code; point++)
    if (code - point->code < point->length) return point;
  return NULL;
}

void unit_emit_cut_exit(Emitter *e, Unit *unit, Point point, ExitReason reason) {
  CutExit *exit = arena_allocate(&cache.arena, sizeof *exit);
  *exit = (CutExit){reason, unit, point};
  emit_exit(e, heap_reference(exit), cache.leave);
}
