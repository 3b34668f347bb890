// Finds sites through the thread's tree, and updates their figures in the raw file.
#include "measure/heap/sites.h"

#include <sys/param.h>

#include "base/arena.h"
#include "base/memory.h"
#include "engine/callout.h"
#include "engine/calls/shadow.h"
#include "engine/process.h"
#include "measure/heap/allocators.h"
#include "raw/regions.h"

enum { FIRST_BATCH = 4, MAX_BATCH = 256, CALLS_AT_ONCE = 16 };

static void add_room(Thread *thread, struct ItemRoom *room, RawHeapItemKind kind, size_t item_size) {
  callout_lock(thread);
  room->batch = room->batch ? MIN(2 * room->batch, MAX_BATCH) : FIRST_BATCH;
  size_t size = sizeof(RawHeapItems) + room->batch * item_size;
  RawHeapItems *record = raw_writer_reserve(&raw, RAW_HEAP_ITEMS, size);
  record->kind = kind;
  record->heap = level_record()->id;
  record->tree = path_state(thread)->tree->generation.tree;
  raw_writer_publish(&raw, &record->record, size);
  room->next = (uint8_t *)(record + 1);
  room->end = (uint8_t *)record + size;
  callout_unlock(thread);
}

static void *new_item(Thread *thread, HeapRoom *rooms, RawHeapItemKind kind, size_t item_size) {
  struct ItemRoom *room = &rooms->of[kind];
  if (room->next == room->end) add_room(thread, room, kind, item_size);
  room->next += item_size;
  return room->next - item_size;
}

static const RawAllocator *known_caller(const Tree *tree, NodeOffset node) {
  NodeOffset parent = tree_parent(tree, node);
  const Spot *caller = parent ? spot_of(tree_node(tree, parent)->callee) : NULL;
  CodeSpan span;
  if (!caller || !caller->address || !caller->watches || code_map_span(caller->address, &span)) return NULL;
  return allocators_at(caller->address, &span);
}

__attribute__((noinline)) static HeapSite *new_site(Thread *thread, HeapRoom *room, NodeOffset node, uint32_t subject) {
  static Arena arena;
  Tree *tree = path_state(thread)->tree;
  callout_lock(thread);
  HeapSite *site = arena_allocate(&arena, sizeof *site);
  site->path = (HeapPath){.tree = tree->generation.tree, .node = tree_number(tree, node)};
  const RawAllocator *caller = known_caller(tree, node);
  site->holds_no_pointers = caller && caller->kind == RAW_ALLOCATOR_BUFFERS;
  site->is_never_lost = caller && caller->kind == RAW_ALLOCATOR_KEEPS;
  if (thread->record && thread->region != RAW_REGION_UNCOUNTED) {
    site->forks = heap_sharing.forks;
    site->figures = new_item(thread, room, RAW_HEAP_SITES, sizeof *site->figures);
    __atomic_store_n(&site->figures->node, site->path.node, __ATOMIC_RELEASE);
  }
  tree_keep(tree, node, subject, site);
  callout_unlock(thread);
  return site;
}

HeapSite *sites_find(Thread *thread, HeapRoom *room, NodeOffset node, const RawAllocator *allocator) {
  HeapSite *site = tree_recall(path_state(thread)->tree, node, heap_reference(allocator));
  return site ? site : new_site(thread, room, node, heap_reference(allocator));
}

// Threads may come here in another order than they changed the level, and the result is the same.
static inline void move_live_bytes(RawHeapSite *figures, LevelChange change, int64_t bytes) {
  if (change.peak_bytes > figures->peak_seen) {
    figures->peak_seen = change.peak_bytes;
    figures->since_peak = 0;
  }
  if (change.peak_bytes == figures->peak_seen && !change.made_peak) figures->since_peak += (uint64_t)bytes;
  figures->live_bytes += (uint64_t)bytes;
}

void site_allocate(HeapSite *site, Sampler *sampler, uint64_t size) {
  if (!site_is_counted(site)) return;
  LevelChange change = level_change(sampler, (int64_t)size);
  RawHeapSite *figures = site->figures;
  spin_lock(&site->lock);
  figures->allocations++;
  figures->bytes += size;
  figures->live_blocks++;
  move_live_bytes(figures, change, (int64_t)size);
  spin_unlock(&site->lock);
}

void site_release(HeapSite *site, Sampler *sampler, uint64_t size, bool is_temporary) {
  if (!site_is_counted(site)) return;
  LevelChange change = level_change(sampler, -(int64_t)size);
  RawHeapSite *figures = site->figures;
  spin_lock(&site->lock);
  figures->temporary += is_temporary;
  figures->live_blocks--;
  move_live_bytes(figures, change, -(int64_t)size);
  spin_unlock(&site->lock);
}

void site_note_bad_free(HeapSite *site, unsigned kind, TargetAddress address, const HeapSite *origin) {
  if (!site_is_counted(site) || site->figures->bad_frees[kind].count++) return;
  site->figures->bad_frees[kind].first = address;
  if (!origin) return;
  site->figures->origin_tree = origin->path.tree;
  site->figures->origin_node = origin->path.node;
}

static uint32_t take_calls(Thread *thread) {
  uint64_t limit = raw.header->plan.max_calls.value;
  uint64_t taken = __atomic_fetch_add(&raw.header->heap_calls_taken, CALLS_AT_ONCE, __ATOMIC_RELAXED);
  if (taken < limit) return (uint32_t)MIN(limit - taken, CALLS_AT_ONCE);
  callout_lock(thread);
  process_warn(thread->process, RAW_GAP_KEPT_CALLS,
               "only the first %ju calls of allocators were kept, though all were counted; raise --max-calls",
               (uintmax_t)limit);
  callout_unlock(thread);
  return 0;
}

RawHeapCall *sites_new_call(Thread *thread, HeapRoom *room) {
  if (room->is_capped || !thread->record || thread->region == RAW_REGION_UNCOUNTED) return NULL;
  if (!room->calls_left) room->calls_left = take_calls(thread);
  room->is_capped = !room->calls_left;
  if (room->is_capped) return NULL;
  room->calls_left--;
  return new_item(thread, room, RAW_HEAP_CALLS, sizeof(RawHeapCall));
}
