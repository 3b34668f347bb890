// The lower levels keep each set in the order of use. A prefetch is settled when its line is first used: it is then an
// event of its own kind, at each level that lacked the line.
#include "measure/cycles/hierarchy.h"

#include <string.h>

#include "engine/heap.h"
#include "measure/access/misses.h"
#include "measure/cycles/accounts.h"
#include "measure/cycles/first_level.h"
#include "measure/cycles/pages.h"

#define INLINE __attribute__((always_inline)) static inline

enum { WINDOW_ACCESSES = 64 };  // about as many as a core has in flight behind a miss

typedef enum { WAITED, OVERLAPPED, STREAMED } Arrival;

// Threads use it with no lock. A race can lose a tag or repeat one, and does no other harm.
static uint32_t *last_level;
static bool is_usual, is_valgrinds;

// The sizes that Valgrind's clients ask for. None of its events needs the TLB or the pages.
static const Geometry VALGRIND_GEOMETRY = {
    .caches = {[CACHE_L1I] = {64, 8, 6}, [CACHE_L1D] = {64, 8, 6}, [CACHE_LL] = {8192, 16, 6}}};

void hierarchy_start(void) {
  is_usual = memcmp(&run.plan.geometry, &USUAL_GEOMETRY, sizeof(Geometry)) == 0;
  is_valgrinds = run.plan.stand_in.tool &&
                 memcmp(run.plan.geometry.caches, VALGRIND_GEOMETRY.caches, CACHE_TLB * sizeof(CacheShape)) == 0;
  const CacheShape *shape = shape_of(CACHE_LL);
  size_t size = (size_t)shape->sets * shape->ways * sizeof *last_level;
  last_level = (uint32_t *)ALIGN_UP((uintptr_t)heap_private(size + CACHE_LINE, 1), CACHE_LINE);
}

INLINE uint32_t *set_of(uint32_t *tags, const CacheShape *shape, TargetAddress address) {
  return tags + (address >> shape->line_bits & (shape->sets - 1)) * shape->ways;
}

INLINE bool level_touch(uint32_t *tags, const CacheShape *shape, TargetAddress address) {
  uint64_t line = address >> shape->line_bits;
  uint32_t ways = shape->ways, tag = (uint32_t)(line >> __builtin_ctz(shape->sets)) + 1, moving = tag;
  uint32_t *set = set_of(tags, shape, address);
#pragma GCC unroll 16
  for (uint32_t way = 0; way < ways; way++) {
    uint32_t here = __atomic_load_n(&set[way], __ATOMIC_RELAXED);
    __atomic_store_n(&set[way], moving, __ATOMIC_RELAXED);
    if (here == tag) return true;
    moving = here;
  }
  return false;
}

static void drop_from_tlb(Core *core, PageRange range) {
  const CacheShape *shape = shape_of(CACHE_TLB);
  uint64_t first = range.start / PAGE, count = range.end / PAGE - first;
  for (uint64_t i = 0; i < count && i < shape->sets; i++) {
    uint64_t set = (first + i) & (shape->sets - 1);
    uint32_t *tags = core->tlb + set * shape->ways, kept = 0;
    for (uint32_t way = 0; way < shape->ways; way++) {
      uint32_t tag = tags[way];
      tags[way] = 0;
      if ((uint64_t)(tag - 1) * shape->sets + set - first >= count) tags[kept++] = tag;
    }
  }
}

void hierarchy_drop_pages(Core *core) {
  for (PageRange range; pages_take_drop(core, &range);) {
    first_level_drop(&core->data, shape_of(CACHE_L1D), range.start, range.end);
    drop_from_tlb(core, range);
  }
}

void hierarchy_empty(Core *core) {
  first_level_drop(&core->code, shape_of(CACHE_L1I), 0, UINT64_MAX);
  first_level_drop(&core->data, shape_of(CACHE_L1D), 0, UINT64_MAX);
  memset(core->second_level, 0, sizeof *core->second_level * shape_of(CACHE_L2)->sets * shape_of(CACHE_L2)->ways);
  memset(last_level, 0, sizeof *last_level * shape_of(CACHE_LL)->sets * shape_of(CACHE_LL)->ways);
}

static MissStream *stream_of(Core *core, uint64_t page) {
  return &core->streams[page * 0x9e3779b97f4a7c15 / (UINT64_MAX / STREAMS + 1)];
}

// A stream is misses at one stride. It begins within a page, and is followed into the next.
INLINE bool is_streamed(Core *core, uint64_t line, unsigned line_bits) {
  uint64_t page = (line << line_bits) / PAGE;
  MissStream *stream = stream_of(core, page);
  int64_t stride = stream->page == page ? (int64_t)(line - stream->line) : 0;
  bool goes_on = stride && stride == stream->stride;
  *stream = (MissStream){page, line, stride};
  uint64_t next_page = ((line + (uint64_t)stride) << line_bits) / PAGE;
  if (goes_on && next_page != page) *stream_of(core, next_page) = (MissStream){next_page, line, stride};
  return goes_on;
}

INLINE Arrival arrival_of(Core *core, UseKind kind, uint64_t now) {
  if (kind == USE_FETCH) return WAITED;
  if (kind != USE_LOAD || now < core->window_end) return OVERLAPPED;
  core->window_end = now + WINDOW_ACCESSES;
  return WAITED;
}

INLINE void miss(Thread *thread, const Geometry *geometry, const Site *site, UseKind kind, TargetAddress address,
                 uint64_t now) {
  Core *core = core_of(thread);
  const CacheShape *shapes = geometry->caches;
  unsigned line_bits = shapes[kind == USE_FETCH ? CACHE_L1I : CACHE_L1D].line_bits;
  bool streams = geometry->prefetches &&
                 (kind == USE_STRING || kind == USE_PREFETCH || is_streamed(core, address >> line_bits, line_bits));
  Events events = 1U << (kind == USE_FETCH   ? EVENT_L1I_MISS
                         : streams           ? EVENT_L1D_STREAMED
                         : kind == USE_STORE ? EVENT_L1D_WRITE_MISS
                                             : EVENT_L1D_MISS);
  if (shapes[CACHE_TLB].ways && !level_touch(core->tlb, &shapes[CACHE_TLB], address)) {
    events |= 1 << EVENT_TLB_MISS;
    if (pages_touch(thread, address, kind == USE_FETCH)) events |= 1 << EVENT_PAGE_FAULT;
  }
  if (!shapes[CACHE_L2].ways || !level_touch(core->second_level, &shapes[CACHE_L2], address)) {
    Arrival arrival = streams ? STREAMED : arrival_of(core, kind, now);
    events |= 1U << (EVENT_L2_MISS + arrival);
    if (!level_touch(last_level, &shapes[CACHE_LL], address))
      events |= 1U << (streams || (kind != USE_STORE && kind != USE_FETCH) ? EVENT_LL_MISS + arrival
                       : kind == USE_STORE                                 ? EVENT_LL_WRITE_MISS
                                                                           : EVENT_LL_FETCH_MISS);
  }
  accounts_count(thread, site, events);
  if (run.plan.data && kind != USE_FETCH) misses_charge(thread, site->address, site->mapping, address, events);
}

INLINE void use_line(Thread *thread, const Geometry *geometry, const Site *site, UseKind kind, TargetAddress address,
                     bool ticks) {
  Core *core = core_of(thread);
  FirstLevel *cache = kind == USE_FETCH ? &core->code : &core->data;
  const CacheShape *shape = &geometry->caches[kind == USE_FETCH ? CACHE_L1I : CACHE_L1D];
  uint64_t now = ticks ? ++cache->clock : cache->clock + site->ahead;
  __builtin_prefetch(set_of(last_level, &geometry->caches[CACHE_LL], address));
  __builtin_prefetch(set_of(core->second_level, &geometry->caches[CACHE_L2], address));
  if (kind == USE_PREFETCH && !pages_are_present(address)) return;
  if (!first_level_touch(cache, shape, address >> shape->line_bits, now))
    miss(thread, geometry, site, kind, address, now);
}

static void use_lines(Thread *thread, const Site *site, TargetAddress first, TargetAddress last, bool ticks) {
  uint64_t mask = (1U << shape_of(site->kind == USE_FETCH ? CACHE_L1I : CACHE_L1D)->line_bits) - 1;
  // Only hot code settles an access across two lines by itself, so that must not be when pages are dropped.
  bool is_one_line = (first | mask) == (last | mask);
  if ((ticks || is_one_line) && pages_have_drops(core_of(thread))) hierarchy_drop_pages(core_of(thread));
  for (TargetAddress address = first; address - first <= last - first; address = (address | mask) + 1) {
    if (is_usual && site->kind != USE_FETCH)
      use_line(thread, &USUAL_GEOMETRY, site, site->kind, address, ticks);
    else
      use_line(thread, &run.plan.geometry, site, site->kind, address, ticks);
  }
}

// With a constant geometry and one line, the compiler knows nearly all.
INLINE void use_in(Thread *thread, const Geometry *geometry, const Site *site, TargetAddress first,
                   TargetAddress last) {
  if ((first ^ last) >> geometry->caches[CACHE_L1D].line_bits || pages_have_drops(core_of(thread)))
    use_lines(thread, site, first, last, false);
  else if (site->kind == USE_FETCH)
    use_line(thread, geometry, site, USE_FETCH, first, false);
  else if (site->kind == USE_LOAD)
    use_line(thread, geometry, site, USE_LOAD, first, false);
  else
    use_line(thread, geometry, site, site->kind == USE_STORE ? USE_STORE : USE_PREFETCH, first, false);
}

INLINE void use(Thread *thread, const Site *site, TargetAddress first, TargetAddress last) {
  if (is_usual)
    use_in(thread, &USUAL_GEOMETRY, site, first, last);
  else if (is_valgrinds)
    use_in(thread, &VALGRIND_GEOMETRY, site, first, last);
  else
    use_lines(thread, site, first, last, false);
}

void hierarchy_use_fixed(Thread *thread, uint32_t reference) {
  const FixedSite *fixed = heap_pointer(reference);
  accounts_expect(thread, &fixed->site);
  use(thread, &fixed->site, fixed->address, fixed->address);
}

void hierarchy_use_computed(Thread *thread, uint32_t reference) {
  const Site *site = heap_pointer(reference);
  accounts_expect(thread, site);
  TargetAddress address = thread->registers.general[site->holder];
  use(thread, site, address, address + site->size - 1);
}

void hierarchy_sweep(Thread *thread, const Site *site, TargetAddress first, TargetAddress last) {
  use_lines(thread, site, first, last, true);
}
