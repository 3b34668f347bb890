// Frees are not followed here. An address is still a heap's if its block is owned, and that heap had it last.
#include "measure/heap/owners.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/vector.h"
#include "engine/callout.h"

typedef VECTOR(TargetAddress) Addresses;

static Map heaps;   // to their Addresses
static Map owners;  // an address, to the heap that had it last

void owners_add(Thread *thread, TargetAddress heap, TargetAddress block) {
  callout_lock(thread);
  if (map_get(&owners, block) != heap) {
    if (!map_get(&heaps, heap)) map_put(&heaps, heap, (uintptr_t)memory_zeroed(1, sizeof(Addresses)));
    Addresses *blocks = map_get_pointer(&heaps, heap);
    VECTOR_PUSH(blocks, block);
    map_put(&owners, block, heap);
  }
  callout_unlock(thread);
}

// Takes the heap's addresses out of both maps.
static Addresses detach(TargetAddress heap) {
  Addresses *listed = map_get_pointer(&heaps, heap), own = {0};
  if (!listed) return own;
  VECTOR_EACH(block, listed) {
    if (map_get(&owners, *block) != heap) continue;
    map_remove(&owners, *block);
    VECTOR_PUSH(&own, *block);
  }
  map_remove(&heaps, heap);
  VECTOR_FREE(listed);
  free(listed);
  return own;
}

void owners_end(Thread *thread, TargetAddress heap, BlockVisitor *visit) {
  callout_lock(thread);
  Addresses own = detach(heap);
  callout_unlock(thread);
  for (size_t i = 0; visit && i < own.count; i++) {
    KnownBlock block = blocks_take_owned(own.items[i]);
    if (block_is_live(&block)) visit(thread, own.items[i], &block);
  }
  callout_lock(thread);
  VECTOR_FREE(&own);
  callout_unlock(thread);
}
