// A block is released as its allocator is entered and added as it returns, so an address is never in use twice.
//
// Only a thread's outermost call is counted. The blocks of the calls within it are still listed, as inner ones, since
// the program may come to free them itself: a pool's memory, or the exception of a failed `new`.
#include "measure/heap/calls.h"

#include <sys/param.h>

#include "engine/callout.h"
#include "engine/calls/shadow.h"
#include "engine/process.h"
#include "measure/heap/allocators.h"
#include "measure/heap/owners.h"
#include "raw/times.h"

enum { LEAST_POOL_BYTES = 256 };

static bool is_stopped;

static uint64_t argument(const Thread *thread, const RawAllocator *allocator, RawHeapRole role) {
  static const uint8_t registers[] = {RDI, RSI, RDX, RCX, R8, R9};
  return allocator->places[role] ? thread->registers.general[registers[allocator->places[role] - 1]] : 0;
}

static bool allocates(const RawAllocator *allocator) { return allocator->places[RAW_HEAP_SIZE]; }

static Layer layer_of(const RawAllocator *allocator) {
  if (allocator->kind == RAW_ALLOCATOR_NAMED) return LAYER_UPPER;
  return allocator->kind == RAW_ALLOCATOR_OPERATOR ? LAYER_MIDDLE : LAYER_LOWER;
}

// Drops the calls that have ended unseen: releases, and those that an exception left.
static inline OpenCall *innermost_call(Thread *thread) {
  ThreadHeap *heap = thread->heap;
  for (; heap->open_count; heap->open_count--) {
    OpenCall *call = &heap->open[heap->open_count - 1];
    if (shadow_is_marked(thread, call->depth, call->rsp)) return call;
  }
  return NULL;
}

// A signal handler is no part of the call that it interrupted.
static inline const OpenCall *enclosing_call(Thread *thread) {
  const OpenCall *call = innermost_call(thread);
  return call && call->depth >= shadow_handler_depth(thread) ? call : NULL;
}

bool heap_calls_are_open(Thread *thread) { return enclosing_call(thread); }

void heap_calls_note_mapping(Thread *thread, TargetAddress start) {
  ThreadHeap *heap = thread->heap;
  for (OpenCall *call = heap->open; call < heap->open + heap->open_count; call++) call->mapped = start;
}

uint64_t heap_call_moving_bytes(Thread *thread, const OpenCall *call) {
  if (!call->old_address || !shadow_is_marked(thread, call->depth, call->rsp)) return 0;
  for (Layer layer = LAYERS; layer-- > LAYER_LOWER;)
    if (block_is_live(&call->old.in[layer])) return MIN(call->old.in[layer].size, call->size);
  return 0;
}

static inline void tell_observer(Thread *thread, bool is_freed, TargetAddress address, const KnownBlock *block) {
  if (!heap_observer || block->state != BLOCK_LIVE) return;
  HeapSite *site = heap_pointer(block->site);
  (is_freed ? heap_observer->freed : heap_observer->allocated)(thread, &(HeapBlock){address, block->size, &site->path});
}

static inline void count_release(ThreadHeap *heap, const KnownBlock *block, bool is_temporary) {
  if (block->state == BLOCK_LIVE) site_release(heap_pointer(block->site), &heap->sampler, block->size, is_temporary);
}

static inline void count_releases(ThreadHeap *heap, TargetAddress address, const FoundBlocks *found) {
  for (Layer layer = LAYERS; layer-- > LAYER_LOWER;) count_release(heap, &found->in[layer], address == heap->latest);
}

__attribute__((noinline)) static void note_bad_free(Thread *thread, const OpenCall *call) {
  ThreadHeap *heap = thread->heap;
  const KnownBlock *block = &call->old.in[LAYER_UPPER];
  while (block > call->old.in && block->state != BLOCK_FREED) block--;
  bool is_double = block->state == BLOCK_FREED;
  site_note_bad_free(sites_find(thread, &heap->room, call->node, call->allocator),
                     is_double ? RAW_DOUBLE_FREE : RAW_WILD_FREE, call->old_address,
                     is_double ? heap_pointer(block->site) : NULL);
}

// For a block that was released in some way that has no call of its own.
static inline void drop_block(void *context, TargetAddress address, const KnownBlock *block) {
  Thread *thread = context;
  tell_observer(thread, true, address, block);
  count_release(thread->heap, block, false);
}

static inline void add_block(Thread *thread, TargetAddress address, KnownBlock block, Layer layer) {
  KnownBlock displaced = blocks_add(thread, address, block, layer);
  drop_block(thread, address, &displaced);  // as when a pool is reset
  tell_observer(thread, false, address, &block);
}

static inline void list_now(Thread *thread) {
  ThreadHeap *heap = thread->heap;
  if (heap->unlisted_address) add_block(thread, heap->unlisted_address, heap->unlisted, LAYER_LOWER);
  heap->unlisted_address = 0;
}

void heap_calls_settle(Thread *thread) { list_now(thread); }

// While nobody else can look, a block waits for the next call to enter the table, whose slot is loaded meanwhile.
static inline void list_later(Thread *thread, TargetAddress address, KnownBlock block) {
  ThreadHeap *heap = thread->heap;
  blocks_prefetch(address);
  heap->unlisted_address = address;
  heap->unlisted = block;
}

// A pool takes along the blocks that were carved from it. So does the memory under an `operator new` or a named
// allocator, if the program frees that itself.
static inline bool may_be_pool(const OpenCall *call, const KnownBlock *block, const KnownBlock *above) {
  if (call->is_inner || allocates(call->allocator)) return false;
  if (block->state == BLOCK_LIVE) return block->size >= LEAST_POOL_BYTES;
  return !above || above->size < block->size;
}

static inline void take_old_block(Thread *thread, OpenCall *call) {
  TargetAddress address = call->old_address;
  const KnownBlock *above = NULL;
  call->mapped = 0;
  list_now(thread);
  blocks_take(address, layer_of(call->allocator), &call->old);
  for (Layer layer = LAYERS; layer-- > LAYER_LOWER;) {
    const KnownBlock *block = &call->old.in[layer];
    if (!block_is_live(block)) continue;
    if (layer < LAYER_UPPER && may_be_pool(call, block, above))
      blocks_take_carved((AddressRange){address, address + block->size}, layer, drop_block, thread);
    tell_observer(thread, true, address, block);
    above = block;
  }
  if (!above && !call->is_inner) note_bad_free(thread, call);
  if (!allocates(call->allocator)) count_releases(thread->heap, call->old_address, &call->old);
}

__attribute__((noinline)) static RawHeapCall *keep_call(Thread *thread, const OpenCall *call) {
  ThreadHeap *heap = thread->heap;
  RawHeapCall *kept = sites_new_call(thread, &heap->room);
  if (!kept) return NULL;
  kept->reading = raw_read_ticks();
  for (RawHeapRole role = 0; role < RAW_HEAP_ROLES; role++) {
    kept->roles |= (call->allocator->places[role] != 0) << role;
    kept->arguments[role] = argument(thread, call->allocator, role);
  }
  __atomic_store_n(&kept->node, tree_number(path_state(thread)->tree, call->node), __ATOMIC_RELEASE);
  return kept;
}

static inline uint64_t requested_size(const Thread *thread, const RawAllocator *allocator) {
  uint64_t size = argument(thread, allocator, RAW_HEAP_SIZE);
  if (!allocator->places[RAW_HEAP_COUNT]) return size;
  return __builtin_mul_overflow(size, argument(thread, allocator, RAW_HEAP_COUNT), &size) ? UINT64_MAX : size;
}

// Whether the outer call is certain to return this one's block.
static bool is_forwarded(Thread *thread, const OpenCall *outer, const RawAllocator *allocator) {
  if (!allocates(allocator) || !allocates(outer->allocator)) return false;
  return shadow_depth(thread) <= outer->depth + (outer->allocator->kind == RAW_ALLOCATOR_FORWARDS);
}

__attribute__((noinline)) static bool stays_stopped(Thread *thread) {
  callout_lock(thread);
  bool stays = is_stopped;
  callout_unlock(thread);
  return stays;
}

// Waits for a scan that is under way.
static inline bool has_stopped(Thread *thread) {
  return __atomic_load_n(&is_stopped, __ATOMIC_RELAXED) && stays_stopped(thread);
}

bool heap_calls_are_in_exec(Thread *thread) {
  const ThreadHeap *heap = thread->heap;
  return heap->at_exec.general[RSP] && shadow_is_marked(thread, heap->exec_depth, heap->at_exec.general[RSP]);
}

// For the functions that are no allocators.
__attribute__((noinline)) static void note_parting(Thread *thread, RawAllocatorKind kind) {
  ThreadHeap *heap = thread->heap;
  if (kind == RAW_ALLOCATOR_BUFFERS || kind == RAW_ALLOCATOR_KEEPS ||
      (kind == RAW_ALLOCATOR_EXEC && heap_calls_are_in_exec(thread)))
    return;
  Registers *kept = kind == RAW_ALLOCATOR_EXIT ? &heap->at_exit : &heap->at_exec;
  for (Register reg = RAX; reg <= R15; reg++) kept->general[reg] = thread->registers.general[reg];
  if (kind == RAW_ALLOCATOR_EXEC) heap->exec_depth = shadow_mark(thread, false);
}

__attribute__((noinline)) static void change_heap(Thread *thread, RawAllocatorForm form) {
  ThreadHeap *heap = thread->heap;
  TargetAddress owner = thread->registers.general[RDI];
  if (form == RAW_FORM_CHOOSES_HEAP) {
    heap->default_owner = owner;
    return;
  }
  if (heap->default_owner == owner) heap->default_owner = 0;
  list_now(thread);
  owners_end(thread, owner, form == RAW_FORM_DESTROYS_HEAP ? drop_block : NULL);
}

static void enter(Thread *thread, uint32_t reference) {
  ThreadHeap *heap = thread->heap;
  const RawAllocator *allocator = heap_pointer(reference);
  if (has_stopped(thread)) return;
  if (allocator->kind >= RAW_ALLOCATOR_EXIT) {
    note_parting(thread, allocator->kind);
    return;
  }
  const OpenCall *outer = enclosing_call(thread);
  if (heap->open_count == MAX_OPEN_CALLS || (outer && is_forwarded(thread, outer, allocator))) return;
  OpenCall *call = &heap->open[heap->open_count++];
  call->allocator = allocator;
  call->rsp = thread->registers.general[RSP];
  call->depth = shadow_mark(thread, allocates(allocator));
  call->is_inner = outer;
  if (!outer) heap->latest_inner = 0;
  call->node = path_state(thread)->top->node;
  call->size = requested_size(thread, allocator);
  call->out = argument(thread, allocator, RAW_HEAP_OUT);
  call->old_address = argument(thread, allocator, RAW_HEAP_POINTER);
  call->owner = allocator->takes_heap ? thread->registers.general[RDI] : heap->default_owner;
  bool is_kept =
      !outer && run.plan.keeps_allocator_calls && (allocates(allocator) || allocator->places[RAW_HEAP_POINTER]);
  call->kept = is_kept ? keep_call(thread, call) : NULL;
  if (allocator->form >= RAW_FORM_DESTROYS_HEAP && !outer) change_heap(thread, allocator->form);
  if (call->old_address) take_old_block(thread, call);
}

static void restore_old_block(Thread *thread, const OpenCall *call) {
  for (Layer layer = LAYER_LOWER; layer < LAYERS; layer++)
    if (block_is_live(&call->old.in[layer])) add_block(thread, call->old_address, call->old.in[layer], layer);
}

__attribute__((noinline)) static TargetAddress unusual_result(OpenCall *call, TargetAddress result) {
  if (call->allocator->form == RAW_FORM_IN_PLACE) return result >= call->size ? call->old_address : 0;
  if (call->allocator->form != RAW_FORM_STRING) return result;
  if (!result || result == call->size) return 0;
  const volatile char *text = (const char *)result;  // strlen would use the program's vector registers
  for (call->size = 1; text[call->size - 1];) call->size++;
  if (call->kept) call->kept->arguments[RAW_HEAP_SIZE] = call->size;
  return result;
}

static inline TargetAddress result_of(const Thread *thread, OpenCall *call) {
  TargetAddress result = thread->registers.general[RAX];
  if (call->allocator->form) result = unusual_result(call, result);
  if (call->allocator->places[RAW_HEAP_OUT])  // which the allocator has just written
    result = (uint32_t)result == 0 && call->out ? *(const TargetAddress *)call->out : 0;
  return blocks_can_hold(result) && blocks_can_hold(call->size | 1) ? result : 0;
}

// musl's aligned_alloc returns the middle of a larger block from malloc, which nothing will free by its start.
__attribute__((noinline)) static void drop_padded_block(const ThreadHeap *heap, const OpenCall *call,
                                                        TargetAddress address) {
  TargetAddress padding = address - heap->latest_inner;
  if (call->allocator->kind == RAW_ALLOCATOR_BASIC && padding && padding <= (address & -address))
    blocks_take(heap->latest_inner, LAYER_LOWER, &(FoundBlocks){0});
}

static inline void finish(Thread *thread, OpenCall *call) {
  ThreadHeap *heap = thread->heap;
  TargetAddress address = result_of(thread, call);
  list_now(thread);
  if (call->kept) call->kept->result = address;
  if (call->old_address && !address && call->size && call->allocator->form != RAW_FORM_ALWAYS_FREES)
    restore_old_block(thread, call);
  else if (call->old_address)
    count_releases(heap, call->old_address, &call->old);
  if (!address) return;
  KnownBlock block = {.size = call->size, .state = call->is_inner ? BLOCK_INNER : BLOCK_LIVE};
  HeapSite *site = call->is_inner ? NULL : sites_find(thread, &heap->room, call->node, call->allocator);
  block.site = heap_reference(site);
  block.is_owned = site && call->owner;
  if (block.is_owned) owners_add(thread, call->owner, address);
  if (call->allocator->places[RAW_HEAP_ALIGNMENT] && heap->latest_inner) drop_padded_block(heap, call, address);
  Layer layer = layer_of(call->allocator);
  if (layer == LAYER_LOWER && !heap_sharing.is_shared && !heap_observer)
    list_later(thread, address, block);
  else
    add_block(thread, address, block, layer);
  if (!site) {
    heap->latest_inner = address;
    return;
  }
  if (layer != LAYER_LOWER && address != heap->latest_inner) blocks_note_carving(address, layer);
  site_allocate(site, &heap->sampler, call->size);
  heap->latest = address;
}

static void returned(Thread *thread, TargetAddress rsp) {
  ThreadHeap *heap = thread->heap;
  for (size_t i = heap->open_count; i-- > 0;) {
    OpenCall *call = &heap->open[i];
    if (call->rsp != rsp || !allocates(call->allocator) || !shadow_is_marked(thread, call->depth, rsp)) continue;
    if (!has_stopped(thread)) finish(thread, call);
    heap->open_count = i;  // only now, since either may wait for a scan
    return;
  }
}

static uint32_t watches(TargetAddress address, const CodeSpan *span) {
  return heap_reference(allocators_at(address, span));
}

const Watcher HEAP_WATCHER = {watches, enter, .returned = returned};

void heap_calls_move(Thread *thread, const Map *moved) {
  ThreadHeap *heap = thread->heap;
  for (OpenCall *call = heap->open; call < heap->open + heap->open_count; call++) {
    call->node = (NodeOffset)map_get(moved, call->node);
    if (!call->node) call->node = path_state(thread)->top->node;  // it has ended, or is on a suspended stack
  }
}

void heap_calls_stop(void) { __atomic_store_n(&is_stopped, true, __ATOMIC_SEQ_CST); }
void heap_calls_resume(void) { __atomic_store_n(&is_stopped, false, __ATOMIC_SEQ_CST); }
