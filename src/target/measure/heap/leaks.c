// A conservative scan: any aligned word that points into a block keeps it alive. Blocks are marked from the roots. The
// rest are lost, and those that another lost block points to are lost indirectly.
#include "measure/heap/leaks.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/search.h"
#include "engine/cpu.h"
#include "engine/linux/user_memory.h"
#include "engine/process.h"
#include "measure/heap/calls.h"
#include "measure/heap/jemalloc_cache.h"
#include "measure/heap/mappings.h"
#include "measure/heap/roots.h"
#include "measure/heap/sites.h"

enum { WORD = 8, PAGES_AT_ONCE = 1024 };

// A mark can only rise.
typedef enum { MARK_LOST, MARK_INDIRECT, MARK_INTERIOR, MARK_REACHABLE } Mark;

typedef struct {
  TargetAddress start;
  uint64_t size;
  HeapReference site;
  uint8_t mark;   // Mark
  uint8_t layer;  // Layer
} Candidate;

typedef struct {
  Roots roots;
  long page_map;             // a descriptor
  VECTOR(Candidate) blocks;  // by address, and none within another
  size_t sorted_count;
  bool has_own_blocks;
  bool is_last;         // or else the program may go on
  AddressRange extent;  // of them all
  Map regions;  // by the number of a BLOCK_REGION_BYTES: the index of the first block that starts there, plus one
  VECTOR(Candidate *) pending;
  const Candidate *leader;  // the lost block whose dependants are being marked; NULL while roots are
} Scan;

static VECTOR(HeapReference) reported;  // the sites that a scan at an exec gave figures

// That exec failed.
static void forget_earlier_scan(void) {
  VECTOR_EACH(site, &reported) {
    if (!site_is_counted(heap_pointer(*site))) continue;
    RawHeapSite *figures = ((HeapSite *)heap_pointer(*site))->figures;
    figures->lost_bytes = figures->lost_blocks = figures->indirect_bytes = figures->interior_bytes = 0;
  }
  reported.count = 0;
}

static int compare_candidates(const void *left_item, const void *right_item) {
  const Candidate *left = left_item, *right = right_item;
  if (left->start != right->start) return left->start < right->start ? -1 : 1;
  return left->layer - right->layer;
}

static void sort_region(Scan *scan) {
  qsort(scan->blocks.items + scan->sorted_count, scan->blocks.count - scan->sorted_count, sizeof(Candidate),
        compare_candidates);
  scan->sorted_count = scan->blocks.count;
}

static bool is_counted(HeapReference site) { return site && site_is_counted(heap_pointer(site)); }

static void collect(void *context, TargetAddress address, const KnownBlock *block) {
  Scan *scan = context;
  if (!block_is_live(block)) {
    mappings_note_freed((AddressRange){address, address + block->size}, block_is_raised(block));
    return;
  }
  if (scan->blocks.count && (scan->blocks.items[scan->blocks.count - 1].start ^ address) >= BLOCK_REGION_BYTES)
    sort_region(scan);
  VECTOR_PUSH(&scan->blocks, (Candidate){address, block->size, block->site, MARK_LOST, block_layer(block)});
  scan->has_own_blocks |= is_counted(block->site);
}

static AddressRange range_of(const Candidate *block) {
  return (AddressRange){block->start, block->start + MAX(block->size, 1)};
}

// A block that holds others is a pool. If the program made it, what is between them is a root.
static void separate_blocks(Scan *scan) {
  size_t kept = 0;
  for (size_t i = 0; i < scan->blocks.count; i++) {
    Candidate block = scan->blocks.items[i];
    if (i + 1 < scan->blocks.count && scan->blocks.items[i + 1].start < range_of(&block).end) {
      if (block.site && ranges_hold(&scan->roots.readable, range_of(&block)))
        ranges_add(&scan->roots.roots, range_of(&block));
      continue;
    }
    if (!kept || (scan->blocks.items[kept - 1].start ^ block.start) >= BLOCK_REGION_BYTES)
      map_put(&scan->regions, block.start / BLOCK_REGION_BYTES, kept + 1);
    scan->blocks.items[kept++] = block;
  }
  scan->blocks.count = kept;
  scan->extent = (AddressRange){scan->blocks.items[0].start, range_of(&scan->blocks.items[kept - 1]).end};
}

static Candidate *block_at(const Scan *scan, TargetAddress address) {
  size_t first = map_get(&scan->regions, address / BLOCK_REGION_BYTES), low = 0, high = scan->blocks.count;
  if (first) {  // so it is not far
    enum { FIRST_REACH = 64 };
    size_t reach = FIRST_REACH;
    for (low = first - 1; low + reach < high && scan->blocks.items[low + reach].start <= address; reach *= 2)
      low += reach;
    high = MIN(high, low + reach);
  }
  low = SEARCH(i, low, high, scan->blocks.items[i].start <= address);
  return low && address < range_of(&scan->blocks.items[low - 1]).end ? &scan->blocks.items[low - 1] : NULL;
}

// An allocator may keep its blocks in memory that is otherwise a root.
static bool is_true_root(const Scan *scan, TargetAddress place) {
  return !block_at(scan, place) && !roots_is_stale(&scan->roots, place) && !jemalloc_cache_has_key_at(place);
}

// `mark` is that of what holds the word.
static void follow(Scan *scan, const TargetAddress *place, Mark mark, bool is_root) {
  TargetAddress address = *place;
  if (address - scan->extent.start >= scan->extent.end - scan->extent.start) return;
  Candidate *block = block_at(scan, address);
  if (!block || block == scan->leader) return;
  if (address != block->start) mark = MIN(mark, MARK_INTERIOR);
  if (block->mark >= mark || (is_root && !is_true_root(scan, (TargetAddress)place))) return;
  block->mark = mark;
  if (!scan->leader || block > scan->leader) VECTOR_PUSH(&scan->pending, block);  // an earlier one has been a leader
}

static void scan_words(Scan *scan, AddressRange range, Mark mark, bool is_root) {
  for (TargetAddress at = ALIGN_UP(range.start, WORD); at + WORD <= range.end; at += WORD)
    follow(scan, (const TargetAddress *)at, mark, is_root);
}

// Flags the pages that are in memory or in swap. A process that has changed its user cannot open its page map, and
// learns only of the former.
static void find_used_pages(const Scan *scan, TargetAddress start, size_t count, uint8_t *is_used) {
  enum { PRESENT_OR_SWAPPED_SHIFT = 62 };
  uint64_t entries[PAGES_AT_ONCE];
  if (KERNEL(SYS_pread64, scan->page_map, entries, count * WORD, start / PAGE * WORD) == (long)(count * WORD))
    for (size_t i = 0; i < count; i++) is_used[i] = entries[i] >> PRESENT_OR_SWAPPED_SHIFT != 0;
  else if (KERNEL(SYS_mincore, start, count * PAGE, is_used) != 0)
    memset(is_used, true, count);
}

// A page that was never used holds no pointer. To read it would cost time and memory, or wait for a userfaultfd.
static void scan_pages(Scan *scan, AddressRange range, Mark mark, bool is_root) {
  uint8_t is_used[PAGES_AT_ONCE] = {0};
  size_t number = 0;
  for (TargetAddress page = ALIGN_DOWN(range.start, PAGE); page < range.end; page += PAGE, number++) {
    if (number % PAGES_AT_ONCE == 0)
      find_used_pages(scan, page, MIN(ALIGN_UP(range.end - page, PAGE) / PAGE, PAGES_AT_ONCE), is_used);
    if ((is_used[number % PAGES_AT_ONCE] & 1) && user_is_readable(page))
      scan_words(scan, (AddressRange){MAX(page, range.start), MIN(page + PAGE, range.end)}, mark, is_root);
  }
}

static void scan_block(Scan *scan, const Candidate *block, Mark mark) {
  AddressRange range = {block->start, block->start + block->size};
  if (block->site && ((const HeapSite *)heap_pointer(block->site))->holds_no_pointers) return;
  if (block->size < PAGE && ranges_hold(&scan->roots.readable, range))
    scan_words(scan, range, mark, false);
  else
    scan_pages(scan, range, mark, false);
}

static void drain(Scan *scan) {
  while (scan->pending.count) {
    const Candidate *block = scan->pending.items[--scan->pending.count];
    scan_block(scan, block, block->mark);
  }
}

static bool overlaps_a_block(const Scan *scan, AddressRange range) {
  size_t after = SEARCH(i, 0, scan->blocks.count, scan->blocks.items[i].start < range.end);
  return after && range_of(&scan->blocks.items[after - 1]).end > range.start;
}

static void mark_from_moving_blocks(Scan *scan) {
  Ranges places = {0};
  VECTOR_EACH(range, &scan->roots.moving) {
    if (!overlaps_a_block(scan, *range)) ranges_add(&places, *range);
  }
  VECTOR_EACH(range, &places) scan_pages(scan, *range, MARK_REACHABLE, false);
  VECTOR_FREE(&places);
}

static void mark_blocks(Scan *scan) {
  mark_from_moving_blocks(scan);
  VECTOR_EACH(value, &scan->roots.registers) follow(scan, value, MARK_REACHABLE, false);
  VECTOR_EACH(range, &scan->roots.roots) scan_pages(scan, *range, MARK_REACHABLE, true);
  drain(scan);
  VECTOR_EACH(block, &scan->blocks) {
    if (block->mark != MARK_LOST) continue;
    scan->leader = block;
    scan_block(scan, block, MARK_INDIRECT);
    drain(scan);
  }
}

static void report(const Scan *scan, const Candidate *block, Sampler *sampler) {
  if (!is_counted(block->site)) return;
  if (block->layer != LAYER_LOWER && !ranges_overlap(&scan->roots.mapped, range_of(block))) {  // it went with its pool
    if (scan->is_last) site_release(heap_pointer(block->site), sampler, block->size, false);
    return;
  }
  if (block->mark == MARK_REACHABLE || ((const HeapSite *)heap_pointer(block->site))->is_never_lost) return;
  RawHeapSite *figures = ((HeapSite *)heap_pointer(block->site))->figures;
  if (!scan->is_last && !figures->lost_blocks && !figures->interior_bytes) VECTOR_PUSH(&reported, block->site);
  if (block->mark == MARK_INTERIOR) {
    figures->interior_bytes += block->size;
    return;
  }
  figures->lost_blocks++;
  figures->lost_bytes += block->size;
  if (block->mark == MARK_INDIRECT) figures->indirect_bytes += block->size;
}

bool leaks_scan(Thread *ending, Parting parting) {
  Scan scan = {.is_last = parting != PARTING_EXEC};
  forget_earlier_scan();
  uint32_t key_rights = cpu_swap_key_rights(0);
  bool has_roots = roots_find(ending, parting, &scan.roots);
  blocks_visit(collect, &scan);
  if (scan.has_own_blocks && has_roots) {
    sort_region(&scan);
    separate_blocks(&scan);
    scan.page_map = KERNEL(SYS_open, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    mark_blocks(&scan);
    KERNEL(SYS_close, scan.page_map);
    VECTOR_EACH(block, &scan.blocks) report(&scan, block, &((ThreadHeap *)ending->heap)->sampler);
  } else if (scan.has_own_blocks) {
    process_warn(ending->process, RAW_GAP_NONE,
                 "process %u was not scanned for leaks, because it could not open /proc/self/maps",
                 ending->process->record->pid);
  }
  cpu_swap_key_rights(key_rights);
  roots_free(&scan.roots);
  VECTOR_FREE(&scan.blocks);
  VECTOR_FREE(&scan.pending);
  map_free(&scan.regions);
  return has_roots || !scan.has_own_blocks;
}
