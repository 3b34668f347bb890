// The names that a JIT gives its code, in lines of "START SIZE NAME" with hexadecimal numbers.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint64_t start, end;
  const char *name;  // NULL for a gap
} NamedRange;

// A zeroed one is empty.
typedef struct {
  VECTOR(NamedRange) ranges;  // sorted, and apart
  Arena arena;
} PerfMap;

// Where lines overlap, the later one stands. Malformed lines are skipped. So is a file that is missing, over 1 GiB, or
// last written before `oldest_time`, in seconds since 1970: an earlier process with the same pid left that.
// Returns false, and takes no names, if the file or a link in its place belongs to another user.
bool perf_map_read(PerfMap *map, const char *path, int64_t oldest_time);
void perf_map_free(PerfMap *map);

// The range or the gap that holds the address.
NamedRange perf_map_find(const PerfMap *map, uint64_t address);
