// Two bits for each page, in a leaf for each gibibyte.
#include "measure/cycles/pages.h"

#include <string.h>
#include <sys/param.h>

#include "engine/callout.h"
#include "engine/code_map.h"
#include "engine/heap.h"

enum { WORD_PAGES = 64, LEAF_PAGES = 1 << 18, LEAVES = 1 << 17, FAULT_AROUND = 16, KEPT_DROPS = 64 };

typedef struct {
  uint64_t touched[LEAF_PAGES / WORD_PAGES], of_file[LEAF_PAGES / WORD_PAGES];
} Leaf;

static Leaf *leaves[LEAVES];
static VECTOR(Leaf *) all_leaves;
static PageRange drops[KEPT_DROPS];
uint64_t pages_drop_count;

static Leaf **leaf_of(uint64_t page) { return &leaves[page / LEAF_PAGES % LEAVES]; }
static size_t word_of(uint64_t page) { return page % LEAF_PAGES / WORD_PAGES; }
static uint64_t bit_of(uint64_t page) { return (uint64_t)1 << page % WORD_PAGES; }

static Leaf *make_leaf(uint64_t page) {
  if (*leaf_of(page)) return *leaf_of(page);
  Leaf *leaf = heap_private(1, sizeof *leaf);
  VECTOR_PUSH(&all_leaves, leaf);
  __atomic_store_n(leaf_of(page), leaf, __ATOMIC_RELEASE);
  return leaf;
}

// No call of the program's has mapped its own file or the dynamic linker.
static uint64_t file_pages_around(Thread *thread, TargetAddress address) {
  callout_lock(thread);
  const Mapping *mapping = code_map_find(address);
  uint64_t bits = 0, first = ALIGN_DOWN(address / PAGE, FAULT_AROUND);
  for (uint64_t page = first; mapping && mapping->backing && page < first + FAULT_AROUND; page++)
    if (page * PAGE >= mapping->start && page * PAGE < mapping->end) bits |= bit_of(page);
  callout_unlock(thread);
  return bits;
}

bool pages_touch(Thread *thread, TargetAddress address, bool is_code) {
  if (pages_are_present(address)) return false;
  uint64_t page = address / PAGE;
  Leaf *leaf = __atomic_load_n(leaf_of(page), __ATOMIC_ACQUIRE);
  if (!leaf) {
    callout_lock(thread);
    leaf = make_leaf(page);
    callout_unlock(thread);
  }
  uint64_t of_file = is_code ? file_pages_around(thread, address) : leaf->of_file[word_of(page)];
  uint64_t around = ((1 << FAULT_AROUND) - 1) * bit_of(ALIGN_DOWN(page, FAULT_AROUND)) & of_file;
  uint64_t bits = of_file & bit_of(page) ? around : bit_of(page);
  return !(__atomic_fetch_or(&leaf->touched[word_of(page)], bits, __ATOMIC_RELAXED) & bit_of(page));
}

bool pages_are_present(TargetAddress address) {
  uint64_t page = address / PAGE;
  const Leaf *leaf = __atomic_load_n(leaf_of(page), __ATOMIC_ACQUIRE);
  return leaf && (__atomic_load_n(&leaf->touched[word_of(page)], __ATOMIC_RELAXED) & bit_of(page));
}

bool pages_take_drop(Core *core, PageRange *range) {
  uint64_t count = __atomic_load_n(&pages_drop_count, __ATOMIC_ACQUIRE);
  if (core->drops_seen == count) return false;
  bool is_lost = count - core->drops_seen >= KEPT_DROPS;
  *range = is_lost ? (PageRange){0, UINT64_MAX} : drops[core->drops_seen % KEPT_DROPS];
  core->drops_seen = is_lost ? count : core->drops_seen + 1;
  return true;
}

static void add_drop(PageRange range) {
  drops[pages_drop_count % KEPT_DROPS] = range;
  __atomic_store_n(&pages_drop_count, pages_drop_count + 1, __ATOMIC_RELEASE);
}

static void change_word(Leaf *leaf, size_t word, uint64_t bits, PageChange change) {
  if (change == PAGES_POPULATED)
    __atomic_fetch_or(&leaf->touched[word], bits, __ATOMIC_RELAXED);
  else if (leaf->touched[word] & bits)
    __atomic_fetch_and(&leaf->touched[word], ~bits, __ATOMIC_RELAXED);
  if (change == PAGES_OF_FILE) leaf->of_file[word] |= bits;
  if (change == PAGES_ANONYMOUS && leaf->of_file[word]) leaf->of_file[word] &= ~bits;
}

void pages_change(TargetAddress start, size_t size, PageChange change) {
  uint64_t first = ALIGN_UP(start, PAGE) / PAGE, end = ALIGN_UP(start + size, PAGE) / PAGE;
  for (uint64_t page = first, next; page < end; page = next) {
    Leaf *leaf = change >= PAGES_OF_FILE ? make_leaf(page) : *leaf_of(page);
    next = MIN(end, leaf ? ALIGN_UP(page + 1, WORD_PAGES) : ALIGN_UP(page + 1, LEAF_PAGES));
    if (leaf) change_word(leaf, word_of(page), (UINT64_MAX >> (WORD_PAGES - (next - page))) * bit_of(page), change);
  }
  if (first < end) add_drop((PageRange){first * PAGE, end * PAGE});
}

void pages_move(TargetAddress from, size_t from_size, TargetAddress to, size_t to_size) {
  size_t kept = ALIGN_UP(MIN(from_size, to_size), PAGE), left = from == to ? kept : 0;
  if (to_size > left) pages_change(to + left, to_size - left, PAGES_ANONYMOUS);
  for (uint64_t i = 0; from != to && i < kept / PAGE; i++) {
    uint64_t old = from / PAGE + i, new = to / PAGE + i;
    if (pages_are_present(old * PAGE)) change_word(make_leaf(new), word_of(new), bit_of(new), PAGES_POPULATED);
  }
  if (from_size > left) pages_change(from + left, from_size - left, PAGES_ANONYMOUS);
}

void pages_inherit(void) {
  VECTOR_EACH(leaf, &all_leaves) memset((*leaf)->touched, 0, sizeof(*leaf)->touched);
  add_drop((PageRange){0, UINT64_MAX});
}

void pages_begin_thread(Core *core) { core->drops_seen = pages_drop_count; }
