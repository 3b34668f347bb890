// Reads a perf map.
#include "import/names/perf_map.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/search.h"

enum { MAX_FILE_BYTES = 1 << 30, MAX_NAME_BYTES = 4096 };

typedef VECTOR(NamedRange) Entries;

static void parse_line(char *line, Entries *entries, Arena *arena) {
  if (strncmp(line, "\xef\xbb\xbf", 3) == 0) line += 3;
  char *after_start, *name;
  uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &name, 16);
  if (after_start == line || name == after_start || !isblank((unsigned char)*name) || start + size <= start) return;
  name += strspn(name, " \t");
  size_t length = strnlen(name, MAX_NAME_BYTES);
  while (length && isspace((unsigned char)name[length - 1])) length--;
  name[length] = '\0';
  if (length) VECTOR_PUSH(entries, (NamedRange){start, start + size, arena_string(arena, name)});
}

static int compare_starts(const void *left, const void *right) {
  uint64_t a = ((const NamedRange *)left)->start, b = ((const NamedRange *)right)->start;
  return (a > b) - (a < b);
}

// How many ranges start at or below the address.
static size_t count_up_to(const PerfMap *map, uint64_t address) {
  return SEARCH(i, 0, map->ranges.count, map->ranges.items[i].start <= address);
}

// Cuts the address space at every entry's start and end. Some ranges are empty, and none has a name yet.
static void cut_ranges(PerfMap *map, const Entries *entries) {
  VECTOR_EACH(entry, entries) {
    VECTOR_PUSH(&map->ranges, (NamedRange){.start = entry->start});
    VECTOR_PUSH(&map->ranges, (NamedRange){.start = entry->end});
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

static void name_ranges(PerfMap *map, const Entries *entries) {
  size_t *skips = memory_zeroed(map->ranges.count, sizeof *skips);
  for (size_t i = entries->count; i--;) {
    const NamedRange *entry = &entries->items[i];
    size_t range = next_unnamed(skips, count_up_to(map, entry->start) - 1);
    for (; map->ranges.items[range].start < entry->end; range = next_unnamed(skips, range)) {
      map->ranges.items[range].name = entry->name;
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
  Entries entries = {0};
  char *line = NULL;
  size_t room = 0;
  while (getline(&line, &room, file) > 0) parse_line(line, &entries, &map->arena);
  free(line);
  fclose(file);
  cut_ranges(map, &entries);
  name_ranges(map, &entries);
  VECTOR_FREE(&entries);
  return true;
}

void perf_map_free(PerfMap *map) {
  VECTOR_FREE(&map->ranges);
  arena_free(&map->arena);
}

NamedRange perf_map_find(const PerfMap *map, uint64_t address) {
  size_t count = count_up_to(map, address);
  if (count) return map->ranges.items[count - 1];
  return (NamedRange){.end = map->ranges.count ? map->ranges.items[0].start : UINT64_MAX};
}
