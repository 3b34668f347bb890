// Dead stores: bytes that were written and then written again, with no read between.
//
// Each aligned word of memory has a cell, with a bit for every byte that was written and not yet read, and the context
// of its last store. Most accesses change that cell and nothing else. Only a store to a word that has unread bytes
// needs more: it kills them, or leaves them to be remembered one by one.
#include <census/tool.h>

enum { WORD_BYTES = 8, SPAN_BYTES = CENSUS_SHADOW_PAGE * WORD_BYTES };  // the second has its cells side by side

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

__attribute__((noinline)) static void store_whole_words(Cell *cell, const Cell *end, uint64_t address,
                                                        CensusContext context) {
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
static inline bool is_whole_words(uint64_t address, uint64_t size) {
  return (address | size) % WORD_BYTES == 0 && address % SPAN_BYTES + size <= SPAN_BYTES;
}

static void forget_all(void) { census_shadow_reset(cells); }

// The shadow's pages that were used last, which is a shorter way to a cell than census_shadow_at.
enum { KNOWN_SPANS = 1 << 10 };
static struct {
  uint64_t last_bytes[KNOWN_SPANS];
  uintptr_t distances[KNOWN_SPANS];  // from a word to its cell, which is as large
} known;

static inline Cell *cell_of(uint64_t word) {
  size_t slot = word / SPAN_BYTES % KNOWN_SPANS;
  if (__builtin_expect(known.last_bytes[slot] != (word | (SPAN_BYTES - 1)), 0)) {
    known.last_bytes[slot] = word | (SPAN_BYTES - 1);
    known.distances[slot] = (uintptr_t)census_shadow_at(cells, word / WORD_BYTES) - word;
  }
  return (Cell *)(word + known.distances[slot]);
}

typedef Cell Vector[4];

// False if it is a store that kills some bytes.
static inline bool take_vector(const CensusAccess *access, Vector *vector) {
  Cell *cell = *vector, after = 0;
  if (access->kind == CENSUS_WRITE) {
    if ((uint8_t)(cell[0] | cell[1] | cell[2] | cell[3])) return false;
    after = (Cell)access->context << CONTEXT_SHIFT | UINT8_MAX << STORED_SHIFT | UINT8_MAX;
  }
  cell[0] = cell[1] = cell[2] = cell[3] = after;
  return true;
}

// Returns the bytes written.
__attribute__((always_inline)) static inline uint64_t take_one(const CensusAccess *access, Cell *cell) {
  uint64_t address = access->address, size = access->size;
  if (size == WORD_BYTES && address % WORD_BYTES == 0) {  // the usual case, with its masks known
    if (access->kind != CENSUS_READ) return touch(access, cell, address - address % WORD_BYTES, WORD_BYTES);
    return *cell = 0;
  }
  if (__builtin_expect(address % WORD_BYTES + size <= WORD_BYTES, 1)) return touch(access, cell, address, size);
  if (size == sizeof(Vector) && is_whole_words(address, sizeof(Vector)) && take_vector(access, (Vector *)cell))
    return access->kind == CENSUS_WRITE ? size : 0;
  if (!is_whole_words(address, size))
    touch_words(access);
  else if (access->kind == CENSUS_READ)
    read_whole_words(cell, size / WORD_BYTES);
  else
    store_whole_words(cell, cell + size / WORD_BYTES, address, access->context);
  return access->kind == CENSUS_WRITE ? size : 0;
}

// Two at a time: where the processor is kept from guessing, no load passes a store whose address is not yet known.
static void take(const CensusBatch *batch) {
  if (batch->after_gap) forget_all();
  uint64_t written = 0;
  const CensusAccess *access = batch->accesses, *end = access + batch->count;
  for (; access + 2 <= end; access += 2) {
    Cell *first = cell_of(access[0].address & -WORD_BYTES), *second = cell_of(access[1].address & -WORD_BYTES);
    written += take_one(&access[0], first);
    written += take_one(&access[1], second);
  }
  if (access < end) written += take_one(access, cell_of(access->address & -WORD_BYTES));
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
