// Reads a perf map.
#include "import/names/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/search.h"

enum { MAX_FILE_BYTES = 1 << 30 };

void perf_map_add(PerfMap *map, NamedRange range) {
  range.name = arena_string(&map->arena, range.name);
  VECTOR_PUSH(&map->entries, (PerfEntry){.range = range});
}

static int compare_starts(const void *left, const void *right) {
  uint64_t a = ((const PerfRange *)left)->start, b = ((const PerfRange *)right)->start;
  return (a > b) - (a < b);
}

// How many ranges start at or below the address.
static size_t count_up_to(const PerfMap *map, uint64_t address) {
  return SEARCH(i, 0, map->ranges.count, map->ranges.items[i].start <= address);
}

// Cuts the address space at every entry's start and end. Some ranges are empty, and none has a name yet.
static void cut_ranges(PerfMap *map) {
  VECTOR_EACH(entry, &map->entries) {
    VECTOR_PUSH(&map->ranges, (PerfRange){.start = entry->range.start});
    VECTOR_PUSH(&map->ranges, (PerfRange){.start = entry->range.end});
  }
  VECTOR_SORT(&map->ranges, compare_starts);
  for (size_t i = 0; i < map->ranges.count; i++)
    map->ranges.items[i].end = i + 1 < map->ranges.count ? map->ranges.items[i + 1].start : UINT64_MAX;
}

// skips[i] is a distance from range i over ranges that have their name.
static size_t next_unnamed(size_t *skips, size_t range) {
  for (; skips[range]; range += skips[range]) skips[range] += skips[range + skips[range]];
  return range;
}

static void name_ranges(PerfMap *map) {
  size_t *skips = memory_zeroed(map->ranges.count, sizeof *skips);
  for (size_t i = map->entries.count; i--;) {
    const PerfEntry *entry = &map->entries.items[i];
    size_t range = next_unnamed(skips, count_up_to(map, entry->range.start) - 1);
    for (; map->ranges.items[range].start < entry->range.end; range = next_unnamed(skips, range)) {
      map->ranges.items[range].entry = entry;
      skips[range] = 1;
    }
  }
  free(skips);
}

bool perf_map_read(PerfMap *map, const char *path, int64_t oldest_time) {
  struct stat status;
  if (lstat(path, &status) != 0) return true;
  if (status.st_uid != geteuid()) return status.st_mtime < oldest_time;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return true;
  bool is_own = fstat(descriptor, &status) == 0 && status.st_uid == geteuid();
  bool is_usable =
      is_own && S_ISREG(status.st_mode) && status.st_size <= MAX_FILE_BYTES && status.st_mtime >= oldest_time;
  FILE *file = is_usable ? fdopen(descriptor, "r") : NULL;
  if (!file) {
    close(descriptor);
    return is_own;
  }
  NamedRange range;
  char *line = NULL;
  size_t room = 0;
  while (getline(&line, &room, file) > 0)
    if (raw_parse_perf_line(line, &range)) perf_map_add(map, range);
  free(line);
  fclose(file);
  return true;
}

void perf_map_close(PerfMap *map) {
  cut_ranges(map);
  name_ranges(map);
}

void perf_map_free(PerfMap *map) {
  VECTOR_FREE(&map->entries);
  VECTOR_FREE(&map->ranges);
  arena_free(&map->arena);
}

PerfRange perf_map_find(const PerfMap *map, uint64_t address) {
  size_t count = count_up_to(map, address);
  if (count) return map->ranges.items[count - 1];
  return (PerfRange){.end = map->ranges.count ? map->ranges.items[0].start : UINT64_MAX};
}
