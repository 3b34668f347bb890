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

// Ranges that overlap the new one without holding all of it are removed.
void object_map_add(ObjectMap *map, uint64_t start, uint64_t end, uint32_t object);
// Does nothing unless there is exactly that range. Those within it go too.
void object_map_remove(ObjectMap *map, uint64_t start, uint64_t end, uint32_t object);

// The results are borrowed until the next change.
const ObjectRange *object_map_find(ObjectMap *map, uint64_t address);
// The same, and cuts `size` to some of the bytes from there on that have the same answer.
const ObjectRange *object_map_find_run(ObjectMap *map, uint64_t address, size_t *size);

// The range that holds all of an access of a few bytes, or NULL if that takes more work to tell.
static inline const ObjectRange *object_map_guess(const ObjectMap *map, uint64_t address, size_t size) {
  uint64_t last = address + size - 1;
  const KnownPage *page = &map->pages[address / MAP_PAGE_BYTES % MAP_KNOWN_PAGES];
  if (__builtin_expect(page->last_byte != (last | (MAP_PAGE_BYTES - 1)), 0)) return NULL;
  MapCell cell = page->cells[address / MAP_GRANULE_BYTES & page->mask];
  if (__builtin_expect((cell & MAP_NODE) || cell != page->cells[last / MAP_GRANULE_BYTES & page->mask], 0)) return NULL;
  return __builtin_expect(last < map->ranges[cell].end, 1) ? &map->ranges[cell] : NULL;
}

void object_map_survey(const ObjectMap *map, KnownPage *page);

// After a guess at the address: addresses around it that belong to the range until its version changes. Returns false
// if none can be promised.
static inline bool object_map_span(ObjectMap *map, const ObjectRange *range, uint64_t address, uint64_t *start,
                                   uint64_t *end) {
  *start = range->start;
  *end = range->end;
  if (!range->has_inners) return true;
  KnownPage *page = &map->pages[address / MAP_PAGE_BYTES % MAP_KNOWN_PAGES];
  if (page->mask) return false;
  if (page->range != *page->cells || page->version != range->version) object_map_survey(map, page);
  *start = page->last_byte + 1 - (uint64_t)(page->before + 1) * MAP_PAGE_BYTES;
  *end = page->last_byte + 1 + (uint64_t)page->after * MAP_PAGE_BYTES;
  return true;
}
