// Footprints: how many distinct bytes each call path touched, its callees included.
//
// Every path has the set of its bytes. A caller's set holds its callees', so an access climbs only while it is new.
#include <census/tool.h>
#include <stdlib.h>

enum { LINE_BYTES = 64, FIRST_SLOTS = 4 };

typedef struct {
  uint64_t line;   // an address / LINE_BYTES
  uint64_t bytes;  // a bit for each; 0 in an empty slot
} Slot;

typedef struct Path {
  struct Path *caller;
  Slot *slots;  // a hash table
  size_t capacity, count;
  CensusContext entry;
  // Not yet reported:
  uint64_t new_bytes, accessed_bytes;
  struct Path *next_changed;
} Path;

static uint64_t limit_mib = 2048, used_bytes;
static bool is_full;
static CensusMetric footprint, accessed;
static CensusShadow *paths;  // by context
static Path process;         // the caller of every thread
static Path *changed;

static void start(void) {
  footprint = census_metric_define(
      &(CensusMetricInfo){sizeof(CensusMetricInfo), CENSUS_METRIC_WHOLE, "footprint", .unit = "bytes"});
  accessed = census_metric("accessed_bytes", "bytes");
  paths = census_shadow_new(sizeof(Path *));
}

static void *allocate(size_t size) {
  void *memory = (used_bytes + size) >> 20 < limit_mib ? calloc(1, size) : NULL;
  if (memory) used_bytes += size;
  if (!memory && !is_full)
    census_warn("footprint ran out of memory, so its figures are too low; raise limit=%llu (MiB)",
                (unsigned long long)limit_mib);
  is_full |= !memory;
  return memory;
}

// Without memory for it, a path is stood in for by its nearest caller.
static Path *find_path(CensusContext context) {
  Path *found = NULL, **link = &found;
  CensusContext entry = census_entry(context);
  for (; entry; entry = census_entry(census_parent(entry))) {
    Path **known = census_shadow_at(paths, entry);
    if ((*link = *known)) return found;
    if (!(*link = *known = allocate(sizeof(Path)))) continue;
    (*link)->entry = entry;
    link = &(*link)->caller;
  }
  *link = &process;
  return found;
}

static Slot *find_slot(const Path *path, uint64_t line) {
  size_t index = (line * 0x9e3779b97f4a7c15) >> 32;
  for (;; index++) {
    Slot *slot = &path->slots[index & (path->capacity - 1)];
    if (slot->line == line || !slot->bytes) return slot;
  }
}

static bool grow(Path *path) {
  size_t capacity = path->capacity ? 2 * path->capacity : FIRST_SLOTS;
  Path grown = {.slots = allocate(capacity * sizeof(Slot)), .capacity = capacity};
  if (!grown.slots) return false;
  for (size_t i = 0; i < path->capacity; i++)
    if (path->slots[i].bytes) *find_slot(&grown, path->slots[i].line) = path->slots[i];
  free(path->slots);
  used_bytes -= path->capacity * sizeof(Slot);
  path->slots = grown.slots;
  path->capacity = capacity;
  return true;
}

static void add_bytes(Path *path, uint64_t new_bytes, uint64_t accessed_bytes) {
  if (!path->new_bytes && !path->accessed_bytes) {
    path->next_changed = changed;
    changed = path;
  }
  path->new_bytes += new_bytes;
  path->accessed_bytes += accessed_bytes;
}

static void touch(Path *path, uint64_t line, uint64_t bytes) {
  for (; path; path = path->caller) {
    if (path->count >= path->capacity * 3 / 4 && !grow(path)) continue;
    Slot *slot = find_slot(path, line);
    bytes &= ~slot->bytes;
    if (!bytes) return;
    path->count += !slot->bytes;
    *slot = (Slot){line, slot->bytes | bytes};
    add_bytes(path, (uint64_t)__builtin_popcountll(bytes), 0);
  }
}

static void report_changes(void) {
  for (; changed; changed = changed->next_changed) {
    if (changed == &process) census_add_whole(footprint, changed->new_bytes);
    if (changed->entry && changed->new_bytes) census_add(footprint, changed->entry, changed->new_bytes);
    if (changed->entry && changed->accessed_bytes) census_add(accessed, changed->entry, changed->accessed_bytes);
    changed->new_bytes = changed->accessed_bytes = 0;
  }
}

static void take(const CensusBatch *batch) {
  for (const CensusAccess *access = batch->accesses; access < batch->accesses + batch->count; access++) {
    Path **path = census_shadow_at(paths, access->context);
    if (!*path) *path = find_path(access->context);
    add_bytes(*path, 0, access->size);
    for (uint64_t address = access->address, end = address + access->size; address < end;) {
      uint64_t offset = address % LINE_BYTES, room = LINE_BYTES - offset;
      uint64_t size = end - address < room ? end - address : room;
      touch(*path, address / LINE_BYTES, UINT64_MAX >> (LINE_BYTES - size) << offset);
      address += size;
    }
  }
  report_changes();
}

// The parent's sets are left where they are: freeing them would copy their pages.
static void forked(CensusThread *thread) {
  (void)thread;
  census_shadow_reset(paths);
  process = (Path){0};
  used_bytes = 0;
}

static const CensusOption options[] = {
    {"limit", "the most memory to use in a process, in MiB (default: 2048)", .number = &limit_mib},
    {0},
};

const CensusTool census_tool = {CENSUS_TOOL("footprint"), .options = options, .wants = CENSUS_MEMORY,
                                .start = start,           .accesses = take,   .forked = forked};
