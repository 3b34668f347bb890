// Dead stores: bytes that were written and then written again, with no read between.
//
// Each 64 bytes of memory have a bit for every byte that was written and not yet read. A store's context is kept for
// its first byte only, so an access costs the same whatever its size, and a read touches nothing but the bits.
#include <census/tool.h>

enum { LINE_BYTES = 64, MAX_QUEUED = 512 };

typedef struct {
  uint64_t unread;
  uint64_t starts;  // an unread byte belongs to the store at the nearest of these, at or below it
} Line;

// The part of a store that lies in one line.
typedef struct {
  uint64_t address;
  Line *line;
  uint64_t was_unread;  // the line's bits before the store
  CensusContext context;
  uint32_t size;
} Store;

static CensusMetric dead_bytes;
static CensusShadow *lines, *writers;

static void start(void) {
  dead_bytes = census_metric_define(&(CensusMetricInfo){sizeof(CensusMetricInfo), CENSUS_METRIC_FINDING, "dead_bytes",
                                                        "bytes", .role = "dead store", .other_role = "overwritten by"});
  lines = census_shadow_new(sizeof(Line));
  writers = census_shadow_new(sizeof(CensusContext));
}

// Addresses that are 8 apart have neighbouring cells, so aligned data takes an eighth of the room.
static CensusContext *writer_at(uint64_t address) { return census_shadow_at(writers, address % 8 << 44 | address / 8); }

static uint64_t bits_of(unsigned offset, unsigned size) { return UINT64_MAX >> (LINE_BYTES - size) << offset; }

static CensusContext owner_of(const Store *store, unsigned offset) {
  unsigned distance = (unsigned)__builtin_clzll(store->line->starts << (LINE_BYTES - 1 - offset));
  return *writer_at(store->address - store->address % LINE_BYTES + offset - distance);
}

static void charge(const Store *store, uint64_t dead) {
  while (dead) {
    uint64_t first = dead & -dead, stops = (~dead | store->line->starts) & -(first << 1);
    unsigned offset = (unsigned)__builtin_ctzll(dead), end = stops ? (unsigned)__builtin_ctzll(stops) : LINE_BYTES;
    census_add_pair(dead_bytes, owner_of(store, offset), store->context, end - offset);
    dead &= -(stops & -stops);
  }
}

// Returns the bytes written.
static uint64_t settle(const Store *stores, const Store *end) {
  uint64_t written = 0;
  for (const Store *store = stores; store < end; store++) {
    unsigned offset = store->address % LINE_BYTES;
    uint64_t bits = bits_of(offset, store->size), first = bits & -bits, next = bits + first;
    charge(store, store->was_unread & bits);
    uint64_t above = (store->was_unread | store->line->starts) & -next;
    uint64_t cut = above & -above & ~store->line->starts;  // where the rest of a longer store now begins
    if (cut) *writer_at(store->address - offset + __builtin_ctzll(cut)) = owner_of(store, __builtin_ctzll(cut));
    store->line->starts = (store->line->starts & ~bits) | first | cut;
    *writer_at(store->address) = store->context;
    written += store->size;
  }
  return written;
}

// Reads and writes come in no order that a processor could predict, so this takes both without a branch. It fills in
// the next place of the queue, which only a write keeps.
static inline Store *mark(Store *next, const CensusAccess *access, uint64_t address, unsigned size) {
  Line *line = census_shadow_at(lines, address / LINE_BYTES);
  uint64_t bits = bits_of(address % LINE_BYTES, size), unread = line->unread, is_write = access->kind / CENSUS_WRITE;
  line->unread = (unread & ~bits) | (bits & -is_write);
  *next = (Store){address, line, unread, access->context, size};
  return next + is_write;
}

static void forget_all(void) { census_shadow_reset(lines); }

static void take(const CensusBatch *batch) {
  static Store queue[MAX_QUEUED + UINT16_MAX / LINE_BYTES + 2];
  if (batch->after_gap) forget_all();
  const CensusAccess *access = batch->accesses, *end = access + batch->count;
  uint64_t written = 0;
  while (access < end) {
    Store *next = queue;
    for (; access < end && next < queue + MAX_QUEUED; access++) {
      uint64_t address = access->address;
      unsigned size = access->size;
      for (unsigned room; __builtin_expect(size > (room = LINE_BYTES - address % LINE_BYTES), 0); size -= room) {
        next = mark(next, access, address, room);
        address += room;
      }
      next = mark(next, access, address, size);
    }
    written += settle(queue, next);
  }
  census_add_whole(dead_bytes, written);
}

static void unmapped(uint64_t address, uint64_t size) {
  census_shadow_clear(lines, address / LINE_BYTES, size / LINE_BYTES);
}

// The parent may still read what it wrote.
static void forked(CensusThread *thread) {
  (void)thread;
  forget_all();
}

const CensusTool census_tool = {CENSUS_TOOL("dead-stores"),
                                .wants = CENSUS_MEMORY | CENSUS_KERNEL,
                                .start = start,
                                .accesses = take,
                                .unmapped = unmapped,
                                .forked = forked};
