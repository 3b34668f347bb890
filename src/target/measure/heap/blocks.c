// A radix tree of regions of the address space, each with a small hash table and a lock of its own. So the table is as
// local as the program's heap, and threads that work in separate arenas share nothing.
#include "measure/heap/blocks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "engine/callout.h"
#include "engine/heap.h"
#include "measure/heap/mappings.h"
#include "measure/heap/spin.h"

enum { REGION_BITS = 14, LEVEL_BITS = 11, FAN_OUT = 1 << LEVEL_BITS };
enum { FIRST_SLOTS = 8, SLOTS_THAT_FORGET = 128, LEAST_SLOTS_TO_SWEEP = 1 << 15 };

typedef struct {
  KnownBlock *slots;
  SpinLock lock;
  uint8_t top, top_carved;  // the highest Layer that it ever had a block in, and a carved one
  uint16_t mask;
  uint16_t room;  // for more keys
} Region;

typedef struct {
  Region *leaves[FAN_OUT];
} Branch;

static Branch *branches[FAN_OUT];
static size_t slot_total, next_sweep = LEAST_SLOTS_TO_SWEEP;  // under the engine lock

static size_t index_at(TargetAddress address, int level) {
  return address >> (REGION_BITS + level * LEVEL_BITS) & (FAN_OUT - 1);
}

static inline Region *find_region(TargetAddress address) {
  const Branch *branch = __atomic_load_n(&branches[index_at(address, 2)], __ATOMIC_ACQUIRE);
  Region *leaf = branch ? __atomic_load_n(&branch->leaves[index_at(address, 1)], __ATOMIC_ACQUIRE) : NULL;
  return leaf ? &leaf[index_at(address, 0)] : NULL;
}

static Region *make_region(TargetAddress address) {
  Branch **branch = &branches[index_at(address, 2)];
  if (!*branch) __atomic_store_n(branch, heap_private(1, sizeof **branch), __ATOMIC_RELEASE);
  Region **leaf = &(*branch)->leaves[index_at(address, 1)];
  if (!*leaf) __atomic_store_n(leaf, heap_private(FAN_OUT, sizeof **leaf), __ATOMIC_RELEASE);
  return &(*leaf)[index_at(address, 0)];
}

typedef void RegionVisitor(void *context, TargetAddress start, Region *region);

static void visit_leaf(Region *leaf, TargetAddress start, RegionVisitor *visit, void *context) {
  for (Region *region = leaf; leaf && region < leaf + FAN_OUT; region++, start += BLOCK_REGION_BYTES) {
    if (!region->slots) continue;
    spin_lock(&region->lock);
    visit(context, start, region);
    spin_unlock(&region->lock);
  }
}

static void visit_regions(RegionVisitor *visit, void *context) {
  for (uint64_t high = 0; high < FAN_OUT; high++)
    for (uint64_t low = 0; branches[high] && low < FAN_OUT; low++)
      visit_leaf(branches[high]->leaves[low], (high * FAN_OUT + low) * FAN_OUT * BLOCK_REGION_BYTES, visit, context);
}

static uint16_t key_of(TargetAddress address, Layer layer) {
  return (uint16_t)((layer + 1) << REGION_BITS | address % BLOCK_REGION_BYTES);
}

Layer block_layer(const KnownBlock *block) { return (Layer)((block->key >> REGION_BITS) - 1); }

static inline uint32_t home_of(uint16_t key) { return (uint32_t)(key * 0x9e3779b97f4a7c15u >> 32); }

// The slot that has the key, or else the unused one where it belongs.
static inline KnownBlock *probe(const Region *region, uint16_t key) {
  for (uint32_t i = home_of(key);; i++) {
    KnownBlock *slot = &region->slots[i & region->mask];
    if (slot->key == key || !slot->key) return slot;
  }
}

static size_t capacity_of(const Region *region) { return region->slots ? region->mask + 1U : 0; }

static size_t count_from(const Region *region, BlockState least) {
  size_t count = 0;
  for (size_t i = 0; i < capacity_of(region); i++) count += region->slots[i].state >= least;
  return count;
}

// Keeps the blocks whose state is at least `least`.
static void rebuild(TargetAddress start, Region *region, size_t capacity, BlockState least) {
  KnownBlock *old = region->slots;
  size_t old_capacity = capacity_of(region);
  region->slots = capacity ? heap_private(capacity, sizeof *old) : NULL;
  region->mask = (uint16_t)(capacity - 1);
  region->room = (uint16_t)(capacity / 4 * 3);
  for (size_t i = 0; i < old_capacity; i++) {
    TargetAddress address = start + old[i].key % BLOCK_REGION_BYTES;
    if (old[i].state == BLOCK_FREED && least > BLOCK_FREED)
      mappings_note_freed((AddressRange){address, address + old[i].size}, block_is_raised(&old[i]));
    if (!capacity || old[i].state < least) continue;
    *probe(region, old[i].key) = old[i];
    region->room--;
  }
  free(old);
  slot_total += capacity - old_capacity;
}

static void drop_if_empty(void *context, TargetAddress start, Region *region) {
  (void)context;
  if (!count_from(region, BLOCK_INNER)) rebuild(start, region, 0, BLOCK_INNER);
}

// An allocator that keeps moving to new addresses would leave tables behind for ever.
static void sweep(void) {
  visit_regions(drop_if_empty, NULL);
  next_sweep = MAX(2 * slot_total, LEAST_SLOTS_TO_SWEEP);
}

// Freed blocks are forgotten rather than let a large table grow.
static void grow(TargetAddress start, Region *region) {
  size_t capacity = capacity_of(region);
  if (capacity >= SLOTS_THAT_FORGET && count_from(region, BLOCK_INNER) < capacity / 4)
    rebuild(start, region, capacity, BLOCK_INNER);
  else
    rebuild(start, region, !capacity ? FIRST_SLOTS : capacity * (capacity < SLOTS_THAT_FORGET ? 4 : 2), BLOCK_FREED);
}

// Returns the region, locked and with room.
__attribute__((noinline)) static Region *make_room(Thread *thread, TargetAddress address) {
  for (;;) {
    callout_lock(thread);
    if (slot_total > next_sweep) sweep();
    Region *region = make_region(address);
    spin_lock(&region->lock);
    if (!region->room) grow(ALIGN_DOWN(address, BLOCK_REGION_BYTES), region);
    spin_unlock(&region->lock);
    callout_unlock(thread);
    spin_lock(&region->lock);
    if (region->room) return region;
    spin_unlock(&region->lock);
  }
}

static KnownBlock *choose_slot(Region *region, TargetAddress address, Layer layer, uint16_t *key) {
  KnownBlock *slot = probe(region, *key = key_of(address, layer));
  if (slot->state == BLOCK_INNER && layer == LAYER_LOWER) slot = probe(region, *key = key_of(address, ++layer));
  if (layer > region->top) region->top = layer;
  while (layer < region->top) {
    KnownBlock *above = probe(region, key_of(address, ++layer));
    if (above->state != BLOCK_LIVE) above->state = BLOCK_NONE;  // or it would hide this one
  }
  return slot;
}

KnownBlock blocks_add(Thread *thread, TargetAddress address, KnownBlock block, Layer layer) {
  Region *region = find_region(address);
  if (region) spin_lock(&region->lock);
  if (!region || !region->room) {
    if (region) spin_unlock(&region->lock);
    region = make_room(thread, address);
  }
  KnownBlock *slot = choose_slot(region, address, layer, &block.key), displaced = *slot;
  region->room -= !slot->key;
  *slot = block;
  spin_unlock(&region->lock);
  return displaced;
}

void blocks_prefetch(TargetAddress address) {
  const Region *region = find_region(address);
  if (region && region->slots) __builtin_prefetch(&region->slots[home_of(key_of(address, LAYER_LOWER)) & region->mask]);
}

void blocks_note_carving(TargetAddress address, Layer layer) {
  Region *region = find_region(address);
  if (region->top_carved >= layer) return;
  spin_lock(&region->lock);
  region->top_carved = MAX(region->top_carved, layer);
  spin_unlock(&region->lock);
}

static inline KnownBlock take(const Region *region, uint16_t key) {
  KnownBlock *slot = probe(region, key), found = *slot;
  if (block_is_live(slot)) slot->state = BLOCK_FREED;
  return found;
}

void blocks_take(TargetAddress address, Layer layer, FoundBlocks *found) {
  for (Layer each = LAYER_LOWER; each < LAYERS; each++) found->in[each].state = BLOCK_NONE;
  Region *region = blocks_can_hold(address) ? find_region(address) : NULL;
  if (!region) return;
  spin_lock(&region->lock);
  for (Layer each = region->slots ? region->top + 1 : 0; each-- > LAYER_LOWER;) {
    found->in[each] = take(region, key_of(address, each));
    if (each <= layer && found->in[each].state != BLOCK_NONE) break;
  }
  spin_unlock(&region->lock);
}

KnownBlock blocks_take_owned(TargetAddress address) {
  Region *region = find_region(address);
  uint16_t key = key_of(address, LAYER_LOWER);
  spin_lock(&region->lock);
  KnownBlock found = region->slots && probe(region, key)->is_owned ? take(region, key) : (KnownBlock){0};
  spin_unlock(&region->lock);
  return found;
}

typedef struct {
  AddressRange range;
  Layer layer;
} Pool;

static KnownBlock *find_carved(const Region *region, TargetAddress start, Pool pool, size_t *cursor) {
  while (*cursor < capacity_of(region)) {
    KnownBlock *slot = &region->slots[(*cursor)++];
    TargetAddress address = start + slot->key % BLOCK_REGION_BYTES;
    if (block_is_live(slot) && block_layer(slot) > pool.layer && address >= pool.range.start &&
        address < pool.range.end)
      return slot;
  }
  return NULL;
}

// The visitor runs without the lock. If the table is rebuilt meanwhile, the search starts again.
static void take_carved_in(Region *region, TargetAddress start, Pool pool, BlockVisitor *visit, void *context) {
  const KnownBlock *slots = NULL;
  for (size_t cursor = 0;;) {
    spin_lock(&region->lock);
    if (region->slots != slots) cursor = 0;
    slots = region->slots;
    KnownBlock *slot = find_carved(region, start, pool, &cursor), found = slot ? *slot : (KnownBlock){0};
    if (slot) slot->state = BLOCK_NONE;
    spin_unlock(&region->lock);
    if (!slot) return;
    visit(context, start + found.key % BLOCK_REGION_BYTES, &found);
  }
}

void blocks_take_carved(AddressRange pool, Layer layer, BlockVisitor *visit, void *context) {
  for (TargetAddress at = ALIGN_DOWN(pool.start, BLOCK_REGION_BYTES); at < pool.end && blocks_can_hold(at | 1);
       at += BLOCK_REGION_BYTES) {
    Region *region = find_region(at);
    if (region && region->top_carved > layer) take_carved_in(region, at, (Pool){pool, layer}, visit, context);
  }
}

typedef struct {
  BlockVisitor *visit;
  void *context;
} Visit;

static void visit_blocks(void *context, TargetAddress start, Region *region) {
  const Visit *visit = context;
  for (const KnownBlock *slot = region->slots; slot < region->slots + capacity_of(region); slot++)
    if (slot->state != BLOCK_NONE) visit->visit(visit->context, start + slot->key % BLOCK_REGION_BYTES, slot);
}

void blocks_visit(BlockVisitor *visit, void *context) { visit_regions(visit_blocks, &(Visit){visit, context}); }
