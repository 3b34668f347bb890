// The names that a JIT gives its code.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "raw/code_names.h"

typedef struct {
  NamedRange range;
  struct ScriptFunction *script;  // or NULL; see scripts.h
  uint64_t bias;                  // an address in the profile, less the program's
} PerfEntry;

typedef struct {
  uint64_t start, end;
  const PerfEntry *entry;  // NULL for a gap
} PerfRange;

// A zeroed one is empty.
typedef struct {
  VECTOR(PerfEntry) entries;
  VECTOR(PerfRange) ranges;  // sorted, and apart
  Arena arena;
} PerfMap;

// Copies the name.
void perf_map_add(PerfMap *map, NamedRange range);
// Adds a file's lines. Malformed ones are skipped. So is a file that is missing, over 1 GiB, or last written before
// `oldest_time`, in seconds since 1970: an earlier process with the same pid left that.
// Returns false, and takes no names, if the file or a link in its place belongs to another user.
bool perf_map_read(PerfMap *map, const char *path, int64_t oldest_time);
// Nothing is added after this. Where entries overlap, the later one stands.
void perf_map_close(PerfMap *map);
void perf_map_free(PerfMap *map);

// The range or the gap that holds the address, once the map is closed.
PerfRange perf_map_find(const PerfMap *map, uint64_t address);
