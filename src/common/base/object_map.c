// A granule's cell names the range at its first byte. Where that range ends within the granule, its outer ones answer
// for the rest, so only a range that starts within a granule needs a cell for each byte.
#include "base/object_map.h"

#include <string.h>
#include <sys/param.h>

#include "base/vector.h"

// A cell at level N stands for 2^SPAN_BITS[N] bytes.
static const uint8_t SPAN_BITS[] = {48, 39, 30, 21, 12, 4, 0};
enum { PAGE_LEVEL = 4, GRANULE_LEVEL = 5 };

static const uint64_t ADDRESS_LIMIT = (uint64_t)1 << 48;

typedef struct MapStore {
  MapCell root;
  size_t range_count, range_capacity;
  VECTOR(uint32_t) free_ranges;
  VECTOR(MapCell *) nodes;
  VECTOR(uint32_t) free_nodes;
  VECTOR(ObjectMap *) views;  // the map itself too
} MapStore;

// In one more cell after those of a divided page. Spans are given out in a page only until it changes after one, since
// that costs its ranges all of their spans.
enum { PAGE_STATE = MAP_PAGE_BYTES / MAP_GRANULE_BYTES };
enum { PAGE_UNSEEN, PAGE_SURVEYED, PAGE_RESTLESS };

// Gives the addresses from start to end to `range`, and retires all that were there, but for `outer` and its own
// outers.
typedef struct {
  uint64_t start, end;
  MapCell range, outer;
} Paint;

static size_t fanout(int level) { return (size_t)1 << (SPAN_BITS[level] - SPAN_BITS[level + 1]); }
static MapCell *children(const ObjectMap *map, MapCell cell) { return map->store->nodes.items[cell - MAP_NODE]; }

static KnownPage *known_page(ObjectMap *map, uint64_t address) {
  return &map->pages[address / MAP_PAGE_BYTES % MAP_KNOWN_PAGES];
}

static uint32_t new_range(ObjectMap *map, ObjectRange range) {
  MapStore *store = map->store;
  bool is_reused = store->free_ranges.count;
  size_t index = is_reused ? store->free_ranges.items[--store->free_ranges.count] : store->range_count++;
  if (store->range_count > store->range_capacity) {
    ObjectRange *ranges = vector_grown(map->ranges, &store->range_capacity, store->range_count, sizeof range);
    VECTOR_EACH(view, &store->views)(*view)->ranges = ranges;
  }
  range.version = is_reused ? map->ranges[index].version : 0;
  map->ranges[index] = range;
  return (uint32_t)index;
}

ObjectMap *object_map_new(void) {
  ObjectMap *map = memory_zeroed(1, sizeof *map);
  map->store = memory_zeroed(1, sizeof *map->store);
  VECTOR_PUSH(&map->store->views, map);
  new_range(map, (ObjectRange){.end = UINT64_MAX});
  return map;
}

void object_map_open_view(ObjectMap *map, ObjectMap *view) {
  view->ranges = map->ranges;
  view->store = map->store;
  VECTOR_PUSH(&map->store->views, view);
}

void object_map_close_view(ObjectMap *view) {
  MapStore *store = view->store;
  VECTOR_EACH(each, &store->views) {
    if (*each != view) continue;
    *each = store->views.items[--store->views.count];
    return;
  }
}

static MapCell resolve(const ObjectMap *map, MapCell cell, uint64_t address) {
  while (cell && address >= map->ranges[cell].end) cell = map->ranges[cell].outer;
  return cell;
}

static const KnownPage *find_page(ObjectMap *map, uint64_t address) {
  KnownPage *page = known_page(map, address);
  uint64_t last_byte = address | (MAP_PAGE_BYTES - 1);
  if (page->last_byte == last_byte && (page->mask || !(*page->cells & MAP_NODE))) return page;
  MapCell *cell = &map->store->root;
  for (int level = 0; level < PAGE_LEVEL && (*cell & MAP_NODE); level++)
    cell = &children(map, *cell)[address >> SPAN_BITS[level + 1] & (fanout(level) - 1)];
  bool is_divided = *cell & MAP_NODE;
  *page = (KnownPage){last_byte, is_divided ? children(map, *cell) : cell, is_divided ? fanout(PAGE_LEVEL) - 1 : 0,
                      .range = MAP_NODE};
  return page;
}

static void survey_pages(const ObjectMap *map, KnownPage *page) {
  const MapCell *cells = &map->store->root;
  size_t index = 0, count = 1;
  int level = 0;
  for (; cells[index] & MAP_NODE; level++) {
    cells = children(map, cells[index]);
    count = fanout(level);
    index = page->last_byte >> SPAN_BITS[level + 1] & (count - 1);
  }
  size_t first = index, last = index;
  while (first && cells[first - 1] == cells[index]) first--;
  while (last + 1 < count && cells[last + 1] == cells[index]) last++;
  uint64_t pages = ((uint64_t)1 << SPAN_BITS[level]) / MAP_PAGE_BYTES,
           within = page->last_byte / MAP_PAGE_BYTES % pages;
  page->before = (uint16_t)MIN((index - first) * pages + within, UINT16_MAX);
  page->after = (uint16_t)MIN((last - index + 1) * pages - within - 1, UINT16_MAX);
  page->range = cells[index];
  page->version = map->ranges[page->range].version;
}

static bool survey_granules(const KnownPage *page, MapCell cell, uint64_t address, uint64_t *start, uint64_t *end) {
  size_t first = address / MAP_GRANULE_BYTES & page->mask, last = first;
  MapCell state = __atomic_load_n(&page->cells[PAGE_STATE], __ATOMIC_RELAXED);
  if (state == PAGE_RESTLESS || page->cells[first] != cell) return false;
  if (state == PAGE_UNSEEN) __atomic_store_n(&page->cells[PAGE_STATE], PAGE_SURVEYED, __ATOMIC_RELAXED);
  while (first && page->cells[first - 1] == cell) first--;
  while (last < page->mask && page->cells[last + 1] == cell) last++;
  uint64_t base = ALIGN_DOWN(address, MAP_PAGE_BYTES);
  *start = base + first * MAP_GRANULE_BYTES;
  *end = MIN(*end, base + (last + 1) * MAP_GRANULE_BYTES);
  return true;
}

bool object_map_survey(ObjectMap *map, const ObjectRange *range, uint64_t address, uint64_t *start, uint64_t *end) {
  KnownPage *page = known_page(map, address);
  if (page->mask) return survey_granules(page, (MapCell)(range - map->ranges), address, start, end);
  if (page->range != *page->cells || page->version != range->version) survey_pages(map, page);
  *start = page->last_byte + 1 - (uint64_t)(page->before + 1) * MAP_PAGE_BYTES;
  *end = page->last_byte + 1 + (uint64_t)page->after * MAP_PAGE_BYTES;
  return true;
}

static MapCell find(ObjectMap *map, uint64_t address) {
  if (address >= ADDRESS_LIMIT) return 0;
  const KnownPage *page = find_page(map, address);
  MapCell cell = page->cells[address / MAP_GRANULE_BYTES & page->mask];
  return cell & MAP_NODE ? children(map, cell)[address % MAP_GRANULE_BYTES] : resolve(map, cell, address);
}

const ObjectRange *object_map_find(ObjectMap *map, uint64_t address) { return &map->ranges[find(map, address)]; }

const ObjectRange *object_map_find_run(ObjectMap *map, uint64_t address, size_t *size) {
  MapCell found = find(map, address);
  if (address >= ADDRESS_LIMIT) return map->ranges;
  const ObjectRange *range = object_map_guess_run(map, address, size);
  if (range) return range;
  const MapCell *bytes = children(map, known_page(map, address)->cells[address % MAP_PAGE_BYTES / MAP_GRANULE_BYTES]);
  uint64_t end = address + 1;
  while (end < address + *size && end % MAP_GRANULE_BYTES && bytes[end % MAP_GRANULE_BYTES] == found) end++;
  *size = end - address;
  return &map->ranges[found];
}

static inline void retire(ObjectMap *map, MapCell cell, MapCell outer) {
  for (; cell != outer && cell && map->ranges[cell].end; cell = map->ranges[cell].outer) {
    map->ranges[cell].end = 0;
    map->ranges[cell].version++;
    VECTOR_PUSH(&map->store->free_ranges, cell);
  }
}

static inline void note_change(ObjectMap *map, MapCell *page_cells) {
  if (page_cells[PAGE_STATE] != PAGE_SURVEYED) return;
  page_cells[PAGE_STATE] = PAGE_RESTLESS;
  for (size_t i = 0; i < PAGE_STATE; i++)
    if (!(page_cells[i] & MAP_NODE)) map->ranges[page_cells[i]].version += map->ranges[page_cells[i]].has_inners;
}

// NOLINTBEGIN(misc-no-recursion): once for each level
static void drop_node(ObjectMap *map, MapCell node, int level, MapCell outer) {
  MapCell *cells = children(map, node);
  if (level == PAGE_LEVEL) note_change(map, cells);
  for (size_t i = 0; i < fanout(level); i++) {
    if (cells[i] & MAP_NODE)
      drop_node(map, cells[i], level + 1, outer);
    else
      retire(map, cells[i], outer);
  }
  free(cells);
  VECTOR_PUSH(&map->store->free_nodes, node - MAP_NODE);
}

static void split(ObjectMap *map, MapCell *cell, int level, uint64_t base) {
  MapStore *store = map->store;
  MapCell *cells = memory_resize(NULL, fanout(level) + (level == PAGE_LEVEL), sizeof *cells);
  if (level == PAGE_LEVEL) cells[PAGE_STATE] = PAGE_UNSEEN;
  for (size_t i = 0; i < fanout(level); i++) cells[i] = level == GRANULE_LEVEL ? resolve(map, *cell, base + i) : *cell;
  if (!store->free_nodes.count) {
    VECTOR_PUSH(&store->free_nodes, (uint32_t)store->nodes.count);
    VECTOR_PUSH(&store->nodes, NULL);
  }
  uint32_t index = store->free_nodes.items[--store->free_nodes.count];
  store->nodes.items[index] = cells;
  *cell = MAP_NODE | index;
}

static void paint_children(ObjectMap *map, MapCell *cells, int level, uint64_t base, const Paint *job);

static inline void paint(ObjectMap *map, MapCell *cell, int level, uint64_t base, const Paint *job) {
  bool is_node = *cell & MAP_NODE, reaches_end = base + ((uint64_t)1 << SPAN_BITS[level]) <= job->end;
  if (level <= PAGE_LEVEL && !is_node) map->ranges[*cell].version++;
  if (job->start > base || !(reaches_end || (level == GRANULE_LEVEL && !is_node))) {
    if (!is_node) split(map, cell, level, base);
    paint_children(map, children(map, *cell), level, base, job);
    return;
  }
  if (is_node) drop_node(map, *cell, level, job->outer);
  for (size_t i = 0; is_node && level <= PAGE_LEVEL && i < map->store->views.count; i++) {
    ObjectMap *view = map->store->views.items[i];
    if (level == PAGE_LEVEL) known_page(view, base)->last_byte = 0;
    if (level < PAGE_LEVEL) memset(view->pages, 0, sizeof view->pages);
  }
  if (!is_node) retire(map, *cell, job->outer);
  *cell = job->range;
}

// Those of the cell at this level and base.
static void paint_children(ObjectMap *map, MapCell *cells, int level, uint64_t base, const Paint *job) {
  int bits = SPAN_BITS[level + 1];
  if (level == PAGE_LEVEL) note_change(map, cells);
  size_t first = (MAX(job->start, base) - base) >> bits, last = MIN((job->end - 1 - base) >> bits, fanout(level) - 1);
  for (size_t i = first; i <= last; i++) {
    if (level != PAGE_LEVEL || i == first || (cells[i] & MAP_NODE)) {
      paint(map, &cells[i], level + 1, base + (i << bits), job);
    } else {  // a short way for most granules
      retire(map, cells[i], job->outer);
      cells[i] = job->range;
    }
  }
}
// NOLINTEND(misc-no-recursion)

static void paint_range(ObjectMap *map, Paint job) {
  const KnownPage *page = find_page(map, job.start);
  if (page->mask && job.end <= page->last_byte)
    paint_children(map, page->cells, PAGE_LEVEL, ALIGN_DOWN(job.start, MAP_PAGE_BYTES), &job);
  else
    paint(map, &map->store->root, 0, 0, &job);
}

static void remove_range(ObjectMap *map, MapCell cell) {
  const ObjectRange *range = &map->ranges[cell];
  paint_range(map, (Paint){range->start, range->end, range->outer, range->outer});
}

// Removes ranges at the address until one holds all from start to end, and returns that.
static MapCell clear_way(ObjectMap *map, uint64_t address, uint64_t start, uint64_t end) {
  for (;;) {
    MapCell cell = find(map, address);
    if (map->ranges[cell].start <= start && map->ranges[cell].end >= end) return cell;
    remove_range(map, cell);
  }
}

void object_map_add(ObjectMap *map, uint64_t start, uint64_t end, uint32_t object) {
  if (start >= end || end >= ADDRESS_LIMIT) return;
  clear_way(map, end - 1, start, end);
  MapCell outer = clear_way(map, start, start, end);
  map->ranges[outer].version += !map->ranges[outer].has_inners;
  map->ranges[outer].has_inners = true;
  paint_range(map, (Paint){start, end, new_range(map, (ObjectRange){start, end, object, .outer = outer}), outer});
}

void object_map_remove(ObjectMap *map, uint64_t start, uint64_t end, uint32_t object) {
  for (MapCell cell = find(map, start); cell; cell = map->ranges[cell].outer) {
    const ObjectRange *range = &map->ranges[cell];
    if (range->start != start || range->end != end || range->object != object) continue;
    remove_range(map, cell);
    return;
  }
}
