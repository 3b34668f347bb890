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
} MapStore;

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
  map->ranges = vector_grown(map->ranges, &store->range_capacity, store->range_count, sizeof range);
  range.version = is_reused ? map->ranges[index].version : 0;
  map->ranges[index] = range;
  return (uint32_t)index;
}

ObjectMap *object_map_new(void) {
  ObjectMap *map = memory_zeroed(1, sizeof *map);
  map->store = memory_zeroed(1, sizeof *map->store);
  new_range(map, (ObjectRange){.end = UINT64_MAX});
  return map;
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

void object_map_survey(const ObjectMap *map, KnownPage *page) {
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
  const KnownPage *page = known_page(map, address);
  uint64_t limit = MIN(MIN(address + *size, page->last_byte + 1), map->ranges[found].end), end = address + 1;
  MapCell first = page->cells[address / MAP_GRANULE_BYTES & page->mask];
  if (first & MAP_NODE) {
    while (end < limit && end % MAP_GRANULE_BYTES && children(map, first)[end % MAP_GRANULE_BYTES] == found) end++;
  } else {
    end = page->mask ? ALIGN_UP(end, MAP_GRANULE_BYTES) : limit;
    while (end < limit && page->cells[end / MAP_GRANULE_BYTES & page->mask] == found) end += MAP_GRANULE_BYTES;
  }
  *size = MIN(end, limit) - address;
  return &map->ranges[found];
}

static inline void retire(ObjectMap *map, MapCell cell, MapCell outer) {
  for (; cell != outer && cell && map->ranges[cell].end; cell = map->ranges[cell].outer) {
    map->ranges[cell].end = 0;
    map->ranges[cell].version++;
    VECTOR_PUSH(&map->store->free_ranges, cell);
  }
}

// NOLINTBEGIN(misc-no-recursion): once for each level
static void drop_node(ObjectMap *map, MapCell node, int level, MapCell outer) {
  MapCell *cells = children(map, node);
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
  MapCell *cells = memory_resize(NULL, fanout(level), sizeof *cells);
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
  if (is_node && level == PAGE_LEVEL) known_page(map, base)->last_byte = 0;
  if (is_node && level < PAGE_LEVEL) memset(map->pages, 0, sizeof map->pages);
  if (!is_node) retire(map, *cell, job->outer);
  *cell = job->range;
}

// Those of the cell at this level and base.
static void paint_children(ObjectMap *map, MapCell *cells, int level, uint64_t base, const Paint *job) {
  int bits = SPAN_BITS[level + 1];
  size_t first = (MAX(job->start, base) - base) >> bits, last = MIN((job->end - 1 - base) >> bits, fanout(level) - 1);
  for (size_t i = first; i <= last; i++) paint(map, &cells[i], level + 1, base + (i << bits), job);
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
