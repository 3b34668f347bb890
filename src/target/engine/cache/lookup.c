// Keeps the chains of lookup ports.
#include "engine/cache/lookup.h"

#include <sys/mman.h>

#include "base/kernel.h"
#include "base/map.h"
#include "base/memory.h"
#include "engine/cpu.h"
#include "engine/reuse/kept.h"

enum { JUMP_SLOTS = 1 << 16, CALL_SLOTS = 1 << 13, SLOTS = JUMP_SLOTS + CALL_SLOTS };
enum { TABLE_BYTES = SLOTS * sizeof(CacheAddress), FUNCTION_ALIGNMENT_BITS = 4 };

static const TargetAddress LOW_PLACE = 0x163000;  // below every usual link address

typedef struct Chained {
  const Entry *entry;
  CacheAddress code, miss;
  struct Chained *next;
} Chained;

KEPT static CacheAddress *table;
static bool target_wants_low_place;
KEPT static Map chains;  // slot to its first Chained

void lookup_place(void) {
  bool is_low = table == (void *)LOW_PLACE;
  if (table && !(is_low && target_wants_low_place)) return;
  if (is_low) KERNEL(SYS_munmap, table, TABLE_BYTES);
  if (!is_low && layout_map((void *)LOW_PLACE, TABLE_BYTES, PROT_READ | PROT_WRITE)) {
    table = (CacheAddress *)LOW_PLACE;
    KERNEL(SYS_madvise, table, TABLE_BYTES, MADV_POPULATE_WRITE);
  } else {
    table = memory_zeroed(SLOTS, sizeof *table);
  }
}

MemoryRange lookup_pages(void) { return (MemoryRange){(uint8_t *)table, table == (void *)LOW_PLACE ? TABLE_BYTES : 0}; }

static CacheAddress miss_of(size_t slot) { return slot < JUMP_SLOTS ? cache.lookup_miss : cache.call_lookup_miss; }

void lookup_clear(void) {
  map_free(&chains);
  CacheAddress *slots = table, jump_miss = miss_of(0), call_miss = miss_of(JUMP_SLOTS);
  for (size_t i = 0; i < JUMP_SLOTS; i++) slots[i] = jump_miss;
  for (size_t i = JUMP_SLOTS; i < SLOTS; i++) slots[i] = call_miss;
}

static size_t slot_of(TargetAddress address, Port port) {
  if (port == PORT_LOOKUP) return address % JUMP_SLOTS;
  return JUMP_SLOTS + (address >> (cpu.has_bmi2 ? FUNCTION_ALIGNMENT_BITS : 0)) % CALL_SLOTS;
}

Memory lookup_emit_slot(Emitter *e, Port port, Register target, Register scratch) {
  uint64_t first = (uint64_t)(port == PORT_LOOKUP ? table : table + JUMP_SLOTS);
  int scale_log2 = port == PORT_LOOKUP ? 3 : 0;
  if (port == PORT_CALL_LOOKUP) {
    if (cpu.has_bmi2) emit_rorx_32(e, scratch, target, FUNCTION_ALIGNMENT_BITS);
    emit_lea(e, scratch, at_indexed(NO_REGISTER, cpu.has_bmi2 ? scratch : target, 3, 0));
    target = scratch;
  }
  emit_zero_extend_16(e, scratch, target);
  if (fits_int32(first))
    return scale_log2 ? at_indexed(NO_REGISTER, scratch, scale_log2, (int32_t)first) : at(scratch, (int32_t)first);
  emit_spill(e, RAX);
  emit_move_constant(e, RAX, first);
  emit_lea(e, scratch, at_indexed(RAX, scratch, scale_log2, 0));
  emit_unspill(e, RAX);
  return at(scratch, 0);
}

bool lookup_yield_place(TargetAddress start, size_t size) {
  if (table != (void *)LOW_PLACE || start >= LOW_PLACE + TABLE_BYTES || start + size <= LOW_PLACE) return false;
  target_wants_low_place = true;
  return true;
}

// Makes `after` follow `before`, or with no `before` lead the chain.
static void join(size_t slot, Chained *before, Chained *after) {
  CacheAddress code = after ? after->code : miss_of(slot);
  if (before) {
    before->next = after;
    patch_branch(before->miss, code + KEEP_RCX_BYTES);
    return;
  }
  if (after)
    map_put(&chains, slot, (uint64_t)after);
  else
    map_remove(&chains, slot);
  __atomic_store_n(&table[slot], code, __ATOMIC_RELEASE);
}

void lookup_insert(Entry *entry, Port port, CacheAddress code, CacheAddress miss) {
  lookup_remove(entry, port);
  size_t slot = slot_of(entry->address, port);
  Chained *chained = arena_allocate(&cache.arena, sizeof *chained);
  *chained = (Chained){entry, code, miss, NULL};
  join(slot, chained, map_get_pointer(&chains, slot));
  join(slot, NULL, chained);
  entry->ports[port] = cache_offset(code);
}

void lookup_remove(Entry *entry, Port port) {
  if (!entry->ports[port]) return;
  size_t slot = slot_of(entry->address, port);
  Chained *before = NULL, *chained = map_get_pointer(&chains, slot);
  for (; chained->entry != entry; chained = chained->next) before = chained;
  join(slot, before, chained->next);
  entry->ports[port] = 0;
}
