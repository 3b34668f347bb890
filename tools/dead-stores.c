// Dead stores: bytes that were written and then written again, with no read between.
//
// Each aligned word of memory has a small cell, with a bit for every byte that was written and not yet read. A read
// changes that and nothing else, and most stores only add the context of the word's last writer. A store to a word that
// has unread bytes needs more: it kills them, or leaves them to be remembered one by one.
#include <census/tool.h>
#include <string.h>

enum { WORD_BYTES = 8, VECTOR_WORDS = 4, VECTOR_BYTES = VECTOR_WORDS * WORD_BYTES };

// The low half has a bit for each unread byte. The high half has the same for those that the last writer wrote.
typedef uint16_t Cell;
enum { BOTH_HALVES = 0x101, ALL_UNREAD = UINT16_MAX };

static CensusMetric dead_bytes;
static CensusShadow *cells, *last_writers;  // by word
static CensusShadow *earlier_writers;       // by byte: of those unread that are not the last writer's

// The pages that were used last, which is a shorter way to a word's shadows than census_shadow_at.
enum { KNOWN_PAGES = 1 << 16 };
static struct {
  uint64_t pages[KNOWN_PAGES];
  uintptr_t cells[KNOWN_PAGES], writers[KNOWN_PAGES];  // where those of the word 0 would be
  Cell masks[WORD_BYTES + 1][WORD_BYTES],
      spared[WORD_BYTES + 1][WORD_BYTES];  // by size and offset: bytes, and the rest
} known;

static void start(void) {
  dead_bytes = census_metric_define(&(CensusMetricInfo){sizeof(CensusMetricInfo), CENSUS_METRIC_FINDING, "dead_bytes",
                                                        "bytes", .role = "dead store", .other_role = "overwritten by"});
  cells = census_shadow_new(sizeof(Cell));
  last_writers = census_shadow_new(sizeof(CensusContext));
  earlier_writers = census_shadow_new(sizeof(CensusContext));
  known.pages[0] = UINT64_MAX;
  for (unsigned size = 1; size <= WORD_BYTES; size++) {
    for (unsigned offset = 0; offset + size <= WORD_BYTES; offset++) {
      known.masks[size][offset] = (Cell)((((1U << size) - 1) << offset) * BOTH_HALVES);
      known.spared[size][offset] = (Cell)~known.masks[size][offset];
    }
  }
}

__attribute__((noinline, cold)) static void learn_page(uint64_t word) {
  size_t slot = word / CENSUS_SHADOW_PAGE % KNOWN_PAGES;
  known.pages[slot] = word / CENSUS_SHADOW_PAGE;
  known.cells[slot] = (uintptr_t)census_shadow_at(cells, word) - word * sizeof(Cell);
  known.writers[slot] = (uintptr_t)census_shadow_at(last_writers, word) - word * sizeof(CensusContext);
}

static inline size_t slot_of(uint64_t word) {
  size_t slot = word / CENSUS_SHADOW_PAGE % KNOWN_PAGES;
  if (__builtin_expect(known.pages[slot] != word / CENSUS_SHADOW_PAGE, 0)) learn_page(word);
  return slot;
}

static inline Cell *cell_of(size_t slot, uint64_t word) { return (Cell *)known.cells[slot] + word; }
static inline CensusContext *writer_of(size_t slot, uint64_t word) {
  return (CensusContext *)known.writers[slot] + word;
}

static unsigned count_bits(uint8_t bits) { return (bits * 0x08040201U >> 3 & 0x11111111U) * 0x11111111U >> 28; }

// For the bytes of the word that are not, or will no longer be, its last writer's.
__attribute__((noinline)) static void settle_earlier(uint64_t word, uint8_t surviving, CensusContext last, uint8_t dead,
                                                     CensusContext killer) {
  CensusContext *writers = census_shadow_at(earlier_writers, word * WORD_BYTES);
  for (; surviving; surviving &= surviving - 1) writers[__builtin_ctz(surviving)] = last;
  while (dead) {
    CensusContext writer = writers[__builtin_ctz(dead)];
    unsigned count = 0;
    for (; dead && writers[__builtin_ctz(dead)] == writer; dead &= dead - 1) count++;
    census_add_pair(dead_bytes, writer, killer, count);
  }
}

// A store to a word that has unread bytes.
__attribute__((noinline)) static void overwrite(uint64_t word, Cell *cell, CensusContext *writer, Cell mask,
                                                CensusContext killer) {
  CensusContext last = *writer;
  uint8_t unread = (uint8_t)*cell, of_last = *cell >> WORD_BYTES;
  uint8_t surviving = last == killer ? 0 : of_last & ~mask, earlier_dead = unread & ~of_last & mask;
  *cell = (last == killer ? *cell : unread) | mask;
  *writer = killer;
  if (of_last & mask) census_add_pair(dead_bytes, last, killer, count_bits(of_last & mask));
  if (surviving | earlier_dead) settle_earlier(word, surviving, last, earlier_dead, killer);
}

static inline void store_in_word(size_t slot, uint64_t word, Cell mask, CensusContext context) {
  Cell *cell = cell_of(slot, word);
  if (__builtin_expect(*cell, 0)) {
    overwrite(word, cell, writer_of(slot, word), mask, context);
  } else {
    *cell = mask;
    *writer_of(slot, word) = context;
  }
}

// Their cells lie side by side. Neighbours that one store wrote whole die together.
static void store_whole_words(uint64_t word, size_t count, CensusContext context) {
  size_t slot = slot_of(word);
  Cell *cell = cell_of(slot, word);
  CensusContext *writer = writer_of(slot, word);
  for (size_t i = 0; i < count;) {
    size_t first = i;
    CensusContext last = writer[i];
    for (; i < count && cell[i] == ALL_UNREAD && writer[i] == last; i++) writer[i] = context;
    if (i > first)
      census_add_pair(dead_bytes, last, context, (i - first) * WORD_BYTES);
    else
      store_in_word(slot, word + i++, ALL_UNREAD, context);
  }
}

__attribute__((noinline)) static void take_words(const CensusAccess *access) {
  for (uint64_t address = access->address, end = address + access->size, size; address < end; address += size) {
    uint64_t word = address / WORD_BYTES, offset = address % WORD_BYTES, left = end - address;
    size_t slot = slot_of(word);
    if (offset || left < WORD_BYTES) {
      size = left < WORD_BYTES - offset ? left : WORD_BYTES - offset;
      if (access->kind == CENSUS_READ)
        *cell_of(slot, word) &= known.spared[size][offset];
      else
        store_in_word(slot, word, known.masks[size][offset], access->context);
      continue;
    }
    size_t count = census_shadow_span(word, left / WORD_BYTES);
    size = count * WORD_BYTES;
    if (access->kind == CENSUS_READ)
      memset(cell_of(slot, word), 0, count * sizeof(Cell));
    else
      store_whole_words(word, count, access->context);
  }
}

// False if it finds unread bytes.
static inline bool store_vector(size_t slot, uint64_t word, size_t words, CensusContext context) {
  uint64_t before = 0;
  memcpy(&before, cell_of(slot, word), words * sizeof(Cell));
  if (before) return false;
  memset(cell_of(slot, word), UINT8_MAX, words * sizeof(Cell));
  for (size_t i = 0; i < words; i++) writer_of(slot, word)[i] = context;
  return true;
}

// Of at most VECTOR_BYTES, in more than one word.
static inline void read_words(Cell *cell, size_t offset, size_t size) {
  size_t last = (offset + size - 1) / WORD_BYTES;
  cell[0] &= known.spared[WORD_BYTES - offset][offset];
  if (last > 1) memset(cell + 1, 0, sizeof(Cell));
  if (last > 2) memset(cell + last - 2, 0, 2 * sizeof(Cell));
  cell[last] &= known.spared[(offset + size - 1) % WORD_BYTES + 1][0];
}

// An access's form is its size, kind and by_kernel as one number, so that one comparison tests them all.
enum { READ = CENSUS_READ << 16, WRITE = CENSUS_WRITE << 16 };

// For the usual accesses that cross words. False for the rest.
__attribute__((always_inline)) static inline bool take_vector(uint64_t form, size_t slot, uint64_t word, size_t offset,
                                                              CensusContext context) {
  if (word % CENSUS_SHADOW_PAGE + VECTOR_WORDS >= CENSUS_SHADOW_PAGE) return false;
  if (!offset && form == READ + VECTOR_BYTES)
    memset(cell_of(slot, word), 0, VECTOR_WORDS * sizeof(Cell));
  else if (!offset && form == READ + VECTOR_BYTES / 2)
    memset(cell_of(slot, word), 0, VECTOR_WORDS / 2 * sizeof(Cell));
  else if (form <= READ + VECTOR_BYTES)
    read_words(cell_of(slot, word), offset, form - READ);
  else if (form == WRITE + VECTOR_BYTES / 2)
    return !offset && store_vector(slot, word, VECTOR_WORDS / 2, context);
  else
    return !offset && form == WRITE + VECTOR_BYTES && store_vector(slot, word, VECTOR_WORDS, context);
  return true;
}

// Returns the bytes written.
__attribute__((always_inline)) static inline uint64_t take_one(const CensusAccess *access) {
  uint64_t word = access->address / WORD_BYTES, offset = access->address % WORD_BYTES;
  uint64_t form = 0;
  memcpy(&form, (const char *)access + offsetof(CensusAccess, size), sizeof(uint32_t));
  size_t slot = slot_of(word);
  if (__builtin_expect(form + offset <= READ + WORD_BYTES, 1)) {
    *cell_of(slot, word) &= known.spared[form - READ][offset];
    return 0;
  }
  if (__builtin_expect(form + offset - WRITE <= WORD_BYTES, 1)) {
    store_in_word(slot, word, known.masks[form - WRITE][offset], access->context);
    return form - WRITE;
  }
  if (!take_vector(form, slot, word, offset, access->context)) take_words(access);
  return access->kind == CENSUS_WRITE ? access->size : 0;
}

static void forget_all(void) { census_shadow_reset(cells); }

static void take(const CensusBatch *batch) {
  if (batch->after_gap) forget_all();
  uint64_t written = 0;
  const CensusAccess *access = batch->accesses, *end = access + batch->count;
  for (; access + 2 <= end; access += 2) {
    written += take_one(&access[0]);
    written += take_one(&access[1]);
  }
  if (access < end) written += take_one(access);
  census_add_whole(dead_bytes, written);
}

static void unmapped(uint64_t address, uint64_t size) {
  census_shadow_clear(cells, address / WORD_BYTES, size / WORD_BYTES);
  census_shadow_clear(last_writers, address / WORD_BYTES, size / WORD_BYTES);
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
