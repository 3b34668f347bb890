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

__attribute__((noinline)) static uint64_t touch_words(const CensusAccess *access) {
  uint64_t written = 0;
  for (uint64_t address = access->address, end = address + access->size, size; address < end; address += size) {
    uint64_t room = WORD_BYTES - address % WORD_BYTES;
    size = end - address < room ? end - address : room;
    written += touch(access, census_shadow_at(cells, address / WORD_BYTES), address, size);
  }
  return written;
}

static void forget_all(void) { census_shadow_reset(cells); }

static void take(const CensusBatch *batch) {
  if (batch->after_gap) forget_all();
  CensusShadow *shadow = cells;
  uint64_t written = 0;
  for (const CensusAccess *access = batch->accesses, *end = access + batch->count; access < end; access++) {
    uint64_t address = access->address, size = access->size;
    if (__builtin_expect(address % WORD_BYTES + size > WORD_BYTES, 0))
      written += touch_words(access);
    else
      written += touch(access, census_shadow_at(shadow, address / WORD_BYTES), address, size);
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
