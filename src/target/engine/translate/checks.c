// Compares the code's bytes with constants. The flags are always saved, since other code might read them.
#include "engine/translate/checks.h"

#include <string.h>

#include "engine/cpu.h"

static size_t bytes_to_check(const Assembler *a) {
  size_t size = 0;
  for (size_t i = a->index; i < a->block->count; i++) {
    size += a->block->instructions[i].length;
    if (a->block->instructions[i].traits & TRAIT_STORES) break;
  }
  return size;
}

// The rights that the target had wait in the one spill slot that nothing else uses.
static void emit_lift_keys(Emitter *e) {
  emit_spill(e, RDX);
  emit_move_constant(e, RCX, 0);
  emit_rdpkru(e);
  emit_store(e, spill_slot(RSP), RAX);
  emit_move_constant(e, RAX, 0);
  emit_wrpkru(e);
}

static void emit_restore_state(Emitter *e, bool keyed) {
  emit_restore_flags(e);
  if (keyed) {
    emit_load(e, RAX, spill_slot(RSP));
    emit_move_constant(e, RCX, 0);
    emit_wrpkru(e);
    emit_unspill(e, RDX);
  }
  emit_unspill(e, RAX);
  emit_unspill(e, RCX);
}

void checks_assemble(Assembler *a) {
  Emitter *e = a->e, *stubs = &cache.areas[AREA_STUBS];
  TargetAddress address = a->block->address + a->offset;
  const uint8_t *bytes = a->block->bytes + a->offset;
  size_t size = bytes_to_check(a);

  emit_spill(e, RCX);
  emit_spill(e, RAX);
  bool keyed = a->graph->span.keyed && cpu.has_protection_keys;
  if (keyed) emit_lift_keys(e);
  emit_move_constant(e, RCX, address);
  emit_save_flags(e);
  CacheAddress start = e->at;
  for (size_t offset = 0, step; offset < size; offset += step) {
    step = (address + offset) % 4 == 0 && size - offset >= 4 ? 4 : 1;  // the target may have the alignment check on
    int32_t expected = (bytes[offset] ^ 0x80) - 0x80;
    if (step == 4) memcpy(&expected, bytes + offset, step);
    emit_operate_memory(e, CMP, at(RCX, (int32_t)offset), (int)step, expected);
    emit_branch(e, IF_NOT_EQUAL, stubs->at);
  }
  // Another thread may unmap the code.
  assembler_mark(a, start, POINT_PROXY, 1 << RCX | 1 << RAX | (keyed ? 1 << RDX : 0));
  emit_restore_state(e, keyed);

  emit_restore_state(stubs, keyed);
  unit_emit_cut_exit(stubs, a->unit, assembler_place(a, POINT_CLEAN, 0), EXIT_STALE);
}
