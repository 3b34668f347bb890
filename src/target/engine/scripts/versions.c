// A sorted array of ranges. What a new one leaves of an old one stays, so that an address's version only rises.
#include "engine/scripts/versions.h"

#include <string.h>
#include <sys/param.h>

#include "base/search.h"
#include "base/vector.h"
#include "engine/heap.h"

static VECTOR(CodeVersion) ranges;

static size_t first_ending_after(TargetAddress address) {
  return SEARCH(i, 0, ranges.count, ranges.items[i].end <= address);
}

CodeVersion versions_find(TargetAddress address) {
  size_t i = first_ending_after(address);
  if (i < ranges.count && ranges.items[i].start <= address) return ranges.items[i];
  return (CodeVersion){i ? ranges.items[i - 1].end : 0, .end = i < ranges.count ? ranges.items[i].start : UINT64_MAX};
}

uint32_t versions_add(NamedRange range) {
  CodeVersion added = {range.start, range.end, .key = raw_code_key(range)}, parts[3];
  size_t first = first_ending_after(range.start), end = first, count = 0;
  for (; end < ranges.count && ranges.items[end].start < range.end; end++)
    added.version = MAX(added.version, ranges.items[end].version + 1);
  if (end > first && ranges.items[first].start < range.start) {
    parts[count] = ranges.items[first];
    parts[count].key = 0;
    parts[count++].end = range.start;
  }
  parts[count++] = added;
  if (end > first && ranges.items[end - 1].end > range.end) {
    parts[count] = ranges.items[end - 1];
    parts[count].key = 0;
    parts[count++].start = range.end;
  }
  if (!ranges.items) ranges.items = heap_private(1, sizeof added);
  VECTOR_RESERVE(&ranges, ranges.count + count);
  memmove(ranges.items + first + count, ranges.items + end, (ranges.count - end) * sizeof added);
  memcpy(ranges.items + first, parts, count * sizeof added);
  ranges.count += first + count - end;
  return added.version;
}
