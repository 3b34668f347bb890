// Compares the code's bytes with constants, in the two parked registers. Nothing is dead until the check has passed,
// since other code might read it.
#include "engine/translate/checks.h"

#include <string.h>

#include "engine/cpu.h"
#include "engine/measure.h"
#include "engine/translate/parking.h"

enum { MAX_BYTES_WITHOUT_FLAGS = 24, MAX_WIDE_FAILURES = 4 };

static const Register CODE = R10, EXPECTED = R11;

// One load. It is aligned, since the target may have the alignment check on.
typedef struct {
  Memory memory;
  int size;
  uint64_t value;
} Piece;

typedef struct {
  TargetAddress start, end;
  const uint8_t *bytes;
  bool is_wide;  // pieces may take in the bytes on either side, as they are now
} Stretch;

static Stretch stretch_to_check(const Assembler *a) {
  const Entry *entry = heap_pointer(a->unit->entry);
  TargetAddress start = a->block->address + a->offset;
  Stretch stretch = {start, start, a->block->bytes + a->offset, entry->stale_exits < MAX_WIDE_FAILURES};
  for (size_t i = a->index; i < a->block->count; i++) {
    stretch.end += a->block->instructions[i].length;
    if (a->block->instructions[i].traits & TRAIT_STORES) break;
  }
  return stretch;
}

// Moves `next` past the piece.
static Piece take_piece(const Stretch *stretch, TargetAddress *next) {
  size_t size = sizeof(uint64_t);
  if (!stretch->is_wide)
    while (*next % size || *next + size > stretch->end) size /= 2;
  else if (*next % size >= size / 2 || stretch->end <= ALIGN_DOWN(*next, size) + size / 2)
    size /= 2;
  TargetAddress start = ALIGN_DOWN(*next, size);
  *next = start + size;
  uint64_t value = 0;
  for (TargetAddress byte = *next; byte-- > start;) {
    bool is_inside = byte >= stretch->start && byte < stretch->end;
    value = value << 8 | (is_inside ? stretch->bytes[byte - stretch->start] : *(const uint8_t *)byte);
  }
  return (Piece){at(CODE, (int32_t)(start - stretch->start)), (int)size, value};
}

static void emit_compare_in_rcx(Emitter *e, const Stretch *stretch, CacheAddress miss) {
  CacheAddress jump = NULL;
  for (TargetAddress next = stretch->start; next < stretch->end;) {
    Piece piece = take_piece(stretch, &next);
    emit_load_part(e, RCX, piece.memory, piece.size);
    if (piece.size == sizeof(uint64_t)) {
      emit_move_constant_64(e, EXPECTED, 1 - piece.value);
      emit_lea(e, RCX, at_indexed(RCX, EXPECTED, 0, 0));
    } else {
      emit_lea_32(e, RCX, at(RCX, (int32_t)(1 - piece.value)));
    }
    if (jump && e->at + 2 - jump <= -INT8_MIN)
      patch_short_branch(emit_loop(e), jump);
    else
      jump = emit_loop_far(e, miss) - branch_opcode_size(ALWAYS);
  }
}

static void emit_compare_in_flags(Emitter *e, const Stretch *stretch, CacheAddress miss) {
  for (TargetAddress next = stretch->start; next < stretch->end;) {
    Piece piece = take_piece(stretch, &next);
    if (piece.size == sizeof(uint32_t)) {
      emit_operate_memory(e, CMP, piece.memory, piece.size, (int32_t)piece.value);
    } else if (piece.size == sizeof(uint64_t)) {
      emit_move_constant_64(e, EXPECTED, piece.value);
      emit_operate_load(e, CMP, EXPECTED, piece.memory);
    } else {
      if (piece.size > 1) next--;
      emit_operate_memory(e, CMP, piece.memory, 1, (int8_t)piece.value);
    }
    emit_branch(e, IF_NOT_EQUAL, miss);
  }
}

// The rights that the target had wait in the one spill slot that nothing else uses.
static void emit_lift_keys(Emitter *e) {
  emit_move_constant(e, RCX, 0);
  emit_rdpkru(e);
  emit_store(e, spill_slot(RSP), RAX);
  emit_move_constant(e, RAX, 0);
  emit_wrpkru(e);
}

static void emit_restore_state(Emitter *e, RegisterSet changed, bool keyed) {
  if (changed & ALL_FLAGS) emit_restore_flags(e);
  if (keyed) {
    emit_load(e, RAX, spill_slot(RSP));
    emit_move_constant(e, RCX, 0);
    emit_wrpkru(e);
  }
  emit_restore(e, changed);
}

void checks_assemble(Assembler *a) {
  Emitter *e = a->e, *stubs = &cache.areas[AREA_STUBS];
  Stretch stretch = stretch_to_check(a);
  bool keyed = a->graph->span.keyed && cpu.has_protection_keys;
  bool uses_flags = keyed || !cpu.has_fast_loop || stretch.end - stretch.start > MAX_BYTES_WITHOUT_FLAGS;
  RegisterSet spilled = keyed ? 1 << RAX | 1 << RCX | 1 << RDX : uses_flags ? 1 << RAX : 1 << RCX;
  RegisterSet changed = spilled | (uses_flags ? ALL_FLAGS : 0), loaded = a->loaded;

  emit_park(e, a->held);
  a->held = a->loaded = 0;
  for (RegisterSet rest = spilled; rest; rest &= rest - 1) emit_spill(e, any_register(rest));
  if (keyed) emit_lift_keys(e);
  emit_move_constant(e, CODE, stretch.start);
  if (uses_flags) emit_save_flags(e);
  CacheAddress start = e->at;
  (uses_flags ? emit_compare_in_flags : emit_compare_in_rcx)(e, &stretch, stubs->at);
  assembler_mark(a, start, POINT_PROXY, (uint16_t)spilled);  // another thread may unmap the code

  // A measure may check again before the instruction, and expects the parked registers loaded.
  RegisterSet dead = measures_emit_before ? 0 : a->block->dead[a->index];
  if ((dead & ALL_FLAGS) != ALL_FLAGS) dead &= ALL_REGISTERS;
  emit_restore_state(e, changed & ~dead, keyed);
  a->dirty |= changed & dead;
  if (measures_emit_before) parking_load(a, loaded);

  Point point = assembler_place(a, POINT_CLEAN, 0);
  emit_restore_state(stubs, changed, keyed);
  unit_emit_cut_exit(stubs, a->unit, point, EXIT_STALE);
}
