// Which range of memory holds each address. Ranges may nest, and the innermost answers. It is a radix tree whose cells
// stand for as much memory as has one answer, so its size follows the number of ranges and not their length.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t start, end;
  uint32_t object;
  uint32_t outer;    // the index of the range that holds it. Range 0 is all memory, and has the object 0.
  uint32_t version;  // changes when a span that was given out for this index may have become wrong
  bool has_inners;   // or has had
} ObjectRange;

// The index of a range, or MAP_NODE and that of a node.
typedef uint32_t MapCell;

enum { MAP_PAGE_BYTES = 4096, MAP_GRANULE_BYTES = 16, MAP_KNOWN_PAGES = 2048 };
#define MAP_NODE 0x80000000u

typedef struct __attribute__((aligned(16))) {
  uint64_t last_byte;
  MapCell *cells;
  uint32_t mask;  // for the number of a granule; 0 where one cell stands for the whole page
  // For such a page: how many on each side belong to the same range, as of that range's version.
  uint16_t before, after;
  uint32_t range, version;
} KnownPage;

typedef struct ObjectMap {
  ObjectRange *ranges;
  KnownPage pages[MAP_KNOWN_PAGES];
  struct MapStore *store;
} ObjectMap;

ObjectMap *object_map_new(void);

// Finding changes `pages`. So threads that search at the same time each need a view, which starts zeroed and serves for
// all but adding and removing.
void object_map_open_view(ObjectMap *map, ObjectMap *view);
void object_map_close_view(ObjectMap *view);

// Ranges that overlap the new one without holding all of it are removed.
void object_map_add(ObjectMap *map, uint64_t start, uint64_t end, uint32_t object);
// Does nothing unless there is exactly that range. Those within it go too.
void object_map_remove(ObjectMap *map, uint64_t start, uint64_t end, uint32_t object);

// The results are borrowed until the next change.
const ObjectRange *object_map_find(ObjectMap *map, uint64_t address);
// The same, and cuts `size` to some of the bytes from there on that have the same answer.
const ObjectRange *object_map_find_run(ObjectMap *map, uint64_t address, size_t *size);

// Like object_map_find_run, or NULL if that takes more work.
static inline const ObjectRange *object_map_guess_run(const ObjectMap *map, uint64_t address, size_t *size) {
  const KnownPage *page = &map->pages[address / MAP_PAGE_BYTES % MAP_KNOWN_PAGES];
  if (__builtin_expect(page->last_byte != (address | (MAP_PAGE_BYTES - 1)), 0)) return NULL;
  MapCell cell = page->cells[address / MAP_GRANULE_BYTES & page->mask];
  if (__builtin_expect(cell & MAP_NODE, 0)) return NULL;
  while (__builtin_expect(address >= map->ranges[cell].end, 0)) cell = map->ranges[cell].outer;
  const ObjectRange *range = &map->ranges[cell];
  if (__builtin_expect(*size > range->end - address, 0)) *size = range->end - address;
  if (!range->has_inners) return range;
  uint64_t last = address | ((page->mask ? MAP_GRANULE_BYTES : MAP_PAGE_BYTES) - 1);
  while (last - address + 1 < *size && last < page->last_byte &&
         page->cells[(last + 1) / MAP_GRANULE_BYTES & page->mask] == cell)
    last += MAP_GRANULE_BYTES;
  if (last - address + 1 < *size) *size = last - address + 1;
  return range;
}

// The range that answers for all of some bytes, or NULL if there is none or that takes more work to tell.
static inline const ObjectRange *object_map_guess(const ObjectMap *map, uint64_t address, size_t size) {
  size_t run = size;
  const ObjectRange *range = object_map_guess_run(map, address, &run);
  return run == size ? range : NULL;
}

bool object_map_survey(ObjectMap *map, const ObjectRange *range, uint64_t address, uint64_t *start, uint64_t *end);

// After a guess at the address: addresses around it that belong to the range until its version changes. Returns false
// if none can be promised.
static inline bool object_map_span(ObjectMap *map, const ObjectRange *range, uint64_t address, uint64_t *start,
                                   uint64_t *end) {
  *start = range->start;
  *end = range->end;
  return !range->has_inners || object_map_survey(map, range, address, start, end);
}
