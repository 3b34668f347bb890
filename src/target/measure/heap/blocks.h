// The blocks of the address space, by their first byte. Unless noted, these are safe in a callout and in any thread.
//
// An address has layers, since a pool's first block may start where the pool's own memory does.
#pragma once

#include "base/ranges.h"
#include "engine/thread.h"

typedef enum {
  BLOCK_NONE,
  BLOCK_FREED,  // kept for a while, to tell a double free from a wild one
  BLOCK_INNER,  // live, but one allocator made it for another
  BLOCK_LIVE,
} BlockState;

typedef struct {
  uint64_t size;
  HeapReference site;  // 0 for an inner block
  uint16_t key;        // the table's own
  uint8_t state;       // BlockState
  bool is_owned;       // see owners.h
} KnownBlock;

static inline bool block_is_live(const KnownBlock *block) { return block->state >= BLOCK_INNER; }

// For malloc, for operator new, and for the allocators that the user names.
typedef enum { LAYER_LOWER, LAYER_MIDDLE, LAYER_UPPER, LAYERS } Layer;

Layer block_layer(const KnownBlock *block);
static inline bool block_is_raised(const KnownBlock *block) { return block_layer(block) != LAYER_LOWER; }

// What an operation found in the layers that it changed, or tried to.
typedef struct {
  KnownBlock in[LAYERS];
} FoundBlocks;

static inline bool blocks_can_hold(TargetAddress address) { return address && !(address >> 47); }

// Puts it in that layer, or above an inner block of the lowest. Returns what it displaced.
KnownBlock blocks_add(Thread *thread, TargetAddress address, KnownBlock block, Layer layer);
// The block that was just added there may lie within another, so blocks_take_carved must look for it.
void blocks_note_carving(TargetAddress address, Layer layer);
// Starts to load what an operation on the address will need.
void blocks_prefetch(TargetAddress address);
// Frees the blocks at the address, from the top down to that layer; or further, until it meets a block.
void blocks_take(TargetAddress address, Layer layer, FoundBlocks *found);
// Frees the block of the lowest layer if it is owned, and returns it.
KnownBlock blocks_take_owned(TargetAddress address);

typedef void BlockVisitor(void *context, TargetAddress address, const KnownBlock *block);
// Drops and visits the live blocks that start in the pool, and lie above its layer.
void blocks_take_carved(AddressRange pool, Layer layer, BlockVisitor *visit, void *context);

// Visits live and freed blocks. Addresses rise from one BLOCK_REGION_BYTES to the next. Needs the engine lock.
enum { BLOCK_REGION_BYTES = 1 << 14 };
void blocks_visit(BlockVisitor *visit, void *context);
