// Dead stores: bytes that were written and then written again, with no read between.
//
// Each aligned word of memory has a cell, with a bit for every byte that was written and not yet read, and the context
// of its last store. Most accesses change that cell and nothing else. Only a store to a word that has unread bytes
// needs more: it kills them, or leaves them to be remembered one by one.
#include <census/tool.h>

enum { WORD_BYTES = 8 };

// The bits 0 to 7 are the unread bytes, 8 to 15 the bytes of the last store, and 32 to 63 its context.
typedef uint64_t Cell;
enum { STORED_SHIFT = 8, CONTEXT_SHIFT = 32 };

static CensusMetric dead_bytes;
static CensusShadow *cells;
static CensusShadow *earlier_writers;  // of the unread bytes that are not from their word's last store

static void start(void) {
  dead_bytes = census_metric_define(&(CensusMetricInfo){sizeof(CensusMetricInfo), CENSUS_METRIC_FINDING, "dead_bytes",
                                                        "bytes", .role = "dead store", .other_role = "overwritten by"});
  cells = census_shadow_new(sizeof(Cell));
  earlier_writers = census_shadow_new(sizeof(CensusContext));
}

static unsigned count_bits(uint8_t bits) { return (bits * 0x08040201U >> 3 & 0x11111111U) * 0x11111111U >> 28; }

// For a store to the word at `address`, which had unread bytes.
static void settle(Cell before, uint64_t address, uint8_t stored, CensusContext killer) {
  CensusContext last = before >> CONTEXT_SHIFT;
  uint8_t unread = before, of_last = unread & before >> STORED_SHIFT;
  if (of_last & stored) census_add_pair(dead_bytes, last, killer, count_bits(of_last & stored));
  uint8_t surviving = of_last & ~stored, older_dead = unread & ~of_last & stored;
  if (!(surviving | older_dead)) return;
  CensusContext *writers = census_shadow_at(earlier_writers, address - address % WORD_BYTES);
  for (; surviving; surviving &= surviving - 1) writers[__builtin_ctz(surviving)] = last;
  while (older_dead) {
    CensusContext writer = writers[__builtin_ctz(older_dead)];
    unsigned count = 0;
    for (; older_dead && writers[__builtin_ctz(older_dead)] == writer; older_dead &= older_dead - 1) count++;
    census_add_pair(dead_bytes, writer, killer, count);
  }
}

// Takes the part of an access that lies in one word. Returns the bytes written.
static inline uint64_t touch(const CensusAccess *access, Cell *cell, uint64_t address, uint64_t size) {
  Cell before = *cell, bytes = ((1U << size) - 1) << address % WORD_BYTES;
  if (access->kind == CENSUS_READ) {
    *cell = before & ~bytes;
    return 0;
  }
  *cell = (Cell)access->context << CONTEXT_SHIFT | bytes << STORED_SHIFT | bytes | (uint8_t)before;
  if (__builtin_expect((uint8_t)before, 0)) settle(before, address, bytes, access->context);
  return size;
}

static void store_whole_words(Cell *cell, const Cell *end, uint64_t address, CensusContext context) {
  const Cell all = UINT8_MAX << STORED_SHIFT | UINT8_MAX, after = (Cell)context << CONTEXT_SHIFT | all;
  while (cell < end) {
    Cell before = *cell, *first = cell;
    *cell++ = after;
    if ((before & all) == all) {
      while (cell < end && *cell == before) *cell++ = after;
      census_add_pair(dead_bytes, before >> CONTEXT_SHIFT, context, (uint64_t)(cell - first) * WORD_BYTES);
    } else if ((uint8_t)before) {
      settle(before, address, UINT8_MAX, context);
    }
    address += (uint64_t)(cell - first) * WORD_BYTES;
  }
}

// Two cells at a time, and with no call: most of these are a vector's.
static inline void read_whole_words(Cell *cell, size_t count) {
  typedef Cell Pair __attribute__((vector_size(2 * sizeof(Cell)), aligned(sizeof(Cell)), may_alias));
  for (size_t i = 0; i + 1 < count; i += 2) *(volatile Pair *)(cell + i) = (Pair){0, 0};
  cell[count - 1] = 0;
}

__attribute__((noinline)) static void touch_words(const CensusAccess *access) {
  for (uint64_t address = access->address, end = address + access->size, size; address < end; address += size) {
    Cell *cell = census_shadow_at(cells, address / WORD_BYTES);
    uint64_t room = WORD_BYTES - address % WORD_BYTES, left = end - address;
    if (room < WORD_BYTES || left < WORD_BYTES) {
      touch(access, cell, address, size = left < room ? left : room);
      continue;
    }
    size_t count = census_shadow_span(address / WORD_BYTES, left / WORD_BYTES);
    size = count * WORD_BYTES;
    if (access->kind == CENSUS_READ)
      read_whole_words(cell, count);
    else
      store_whole_words(cell, cell + count, address, access->context);
  }
}

// Their cells must lie side by side, too.
static bool is_whole_words(uint64_t address, uint64_t size) {
  return (address | size) % WORD_BYTES == 0 &&
         census_shadow_span(address / WORD_BYTES, size / WORD_BYTES) == size / WORD_BYTES;
}

static void forget_all(void) { census_shadow_reset(cells); }

static void take(const CensusBatch *batch) {
  if (batch->after_gap) forget_all();
  CensusShadow *shadow = cells;
  uint64_t written = 0;
  for (const CensusAccess *access = batch->accesses, *end = access + batch->count; access < end; access++) {
    uint64_t address = access->address, size = access->size;
    Cell *cell = census_shadow_at(shadow, address / WORD_BYTES);
    if (size == WORD_BYTES && address % WORD_BYTES == 0) {  // the usual case, with its masks known
      written += touch(access, cell, address - address % WORD_BYTES, WORD_BYTES);
    } else if (__builtin_expect(address % WORD_BYTES + size <= WORD_BYTES, 1)) {
      written += touch(access, cell, address, size);
    } else if (access->kind == CENSUS_READ && is_whole_words(address, size)) {
      read_whole_words(cell, size / WORD_BYTES);
    } else {
      touch_words(access);
      written += access->kind == CENSUS_WRITE ? size : 0;
    }
  }
  census_add_whole(dead_bytes, written);
}

static void unmapped(uint64_t address, uint64_t size) {
  census_shadow_clear(cells, address / WORD_BYTES, size / WORD_BYTES);
}

// The parent may still read what it wrote.
static void forked(CensusThread *thread) {
  (void)thread;
  forget_all();
}

const CensusTool census_tool = {CENSUS_TOOL("dead-stores"),
                                .wants = CENSUS_MEMORY | CENSUS_KERNEL | CENSUS_ANONYMOUS_READS,
                                .start = start,
                                .accesses = take,
                                .unmapped = unmapped,
                                .forked = forked};
