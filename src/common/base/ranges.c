// Keeps ranges in one sorted array.
#include "base/ranges.h"

#include <string.h>
#include <sys/param.h>

#include "base/search.h"

size_t ranges_first_ending_after(const Ranges *ranges, uint64_t address) {
  return SEARCH(i, 0, ranges->count, ranges->items[i].end <= address);
}

// Puts `count` ranges in the place of those from `first` up to `last`.
static void replace(Ranges *ranges, size_t first, size_t last, const AddressRange *with, size_t count) {
  VECTOR_RESERVE(ranges, ranges->count + count);
  memmove(ranges->items + first + count, ranges->items + last, (ranges->count - last) * sizeof *with);
  memcpy(ranges->items + first, with, count * sizeof *with);
  ranges->count += count - (last - first);
}

void ranges_add(Ranges *ranges, AddressRange range) {
  if (range.start >= range.end) return;
  size_t first = range.start ? ranges_first_ending_after(ranges, range.start - 1) : 0, last = first;
  for (; last < ranges->count && ranges->items[last].start <= range.end; last++)
    range = (AddressRange){MIN(range.start, ranges->items[last].start), MAX(range.end, ranges->items[last].end)};
  replace(ranges, first, last, &range, 1);
}

void ranges_remove(Ranges *ranges, AddressRange range) {
  if (range.start >= range.end) return;
  AddressRange kept[2];
  size_t first = ranges_first_ending_after(ranges, range.start), last = first, count = 0;
  for (; last < ranges->count && ranges->items[last].start < range.end; last++) {
    AddressRange cut = ranges->items[last];
    if (cut.start < range.start) kept[count++] = (AddressRange){cut.start, range.start};
    if (cut.end > range.end) kept[count++] = (AddressRange){range.end, cut.end};
  }
  replace(ranges, first, last, kept, count);
}

bool ranges_overlap(const Ranges *ranges, AddressRange range) {
  size_t first = ranges_first_ending_after(ranges, range.start);
  return first < ranges->count && ranges->items[first].start < range.end;
}

bool ranges_hold(const Ranges *ranges, AddressRange range) {
  size_t first = ranges_first_ending_after(ranges, range.start);
  return first < ranges->count && ranges->items[first].start <= range.start && range.end <= ranges->items[first].end;
}

uint64_t ranges_find_gap(const Ranges *ranges, AddressRange bounds, uint64_t size, uint64_t alignment) {
  for (size_t above = ranges_first_ending_after(ranges, bounds.end);; above--) {
    uint64_t end = above < ranges->count ? MIN(ranges->items[above].start, bounds.end) : bounds.end;
    uint64_t start = above ? MAX(ranges->items[above - 1].end, bounds.start) : bounds.start;
    if (end >= size && ALIGN_DOWN(end - size, alignment) >= start) return ALIGN_DOWN(end - size, alignment);
    if (start == bounds.start) return 0;
  }
}
