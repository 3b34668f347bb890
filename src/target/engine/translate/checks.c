// Compares the code's bytes with constants, in the two parked registers. Nothing is dead until the check has passed,
// since other code might read it.
#include "engine/translate/checks.h"

#include <assert.h>
#include <string.h>

#include "engine/cpu.h"
#include "engine/measure.h"
#include "engine/translate/parking.h"
#include "x86/operand.h"

enum { MAX_BYTES_WITHOUT_FLAGS = 24, MAX_WIDE_FAILURES = 4 };

// While rsp is this far from a block's start, the block's stores to the top of the stack cannot reach its code.
enum { STACK_CLEARANCE = 1 << 15, LARGEST_NUDGE = -INT8_MIN };
static_assert(MAX_BLOCK_INSTRUCTIONS * LARGEST_NUDGE + PAGE < STACK_CLEARANCE, "rsp must stay clear");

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
  bool is_wide;           // pieces may take in the bytes on either side, as they are now
  const Block *trusting;  // the block in which it goes past a store to the top of the stack, or NULL
} Stretch;

void checks_plan(Graph *graph) {
  uint16_t ways_in[MAX_GRAPH_BLOCKS] = {0};
  for (size_t i = 0; i < graph->block_count; i++) graph->blocks[i].only_source = OUTSIDE;
  for (size_t i = 0; i < graph->block_count; i++) {
    const Block *block = &graph->blocks[i];
    for (RawArc arc = RAW_ARC_TAKEN; arc <= RAW_ARC_NEXT; arc++) {
      uint16_t to = block_successor(block, arc)->block;
      if (to == OUTSIDE) continue;
      bool is_only = !ways_in[to]++ && !graph->blocks[to].arcs[RAW_ARC_ENTRY].exists;
      graph->blocks[to].only_source = is_only && block->flow <= FLOW_JUMP ? (uint16_t)i : OUTSIDE;
    }
  }
}

// Code that keeps changing gets checks of no more than what is sure to run.
static bool looks_around(const Assembler *a) {
  return ((const Entry *)heap_pointer(a->unit->entry))->stale_exits < MAX_WIDE_FAILURES;
}

static bool is_push(Located source) {
  enum { PUSH_REGISTER = 0x50, PUSH_CONSTANT = 0x68, PUSH_BYTE = 0x6a, PUSH_MEMORY = 0xff };
  const Instruction *instruction = source.instruction;
  uint8_t opcode = source.bytes[instruction->prefix_length];
  return (instruction->traits & TRAIT_STORES) && (instruction->writes >> RSP & 1) &&
         ((opcode & ~7) == PUSH_REGISTER || opcode == PUSH_CONSTANT || opcode == PUSH_BYTE || opcode == PUSH_MEMORY);
}

// Only one-byte opcodes are sure to write at their operand.
static bool stores_near_rsp(Located source) {
  const Instruction *instruction = source.instruction;
  if (instruction->writes >> RSP & 1) return is_push(source);
  if (instruction->modrm_offset != instruction->prefix_length + 1 ||
      (instruction->traits & (TRAIT_RIP_RELATIVE | TRAIT_ADDRESS_32)) || operand_segment(source))
    return false;
  Memory memory = operand_memory(source);
  return memory.base == RSP && memory.index == NO_REGISTER && (uint64_t)memory.displacement < PAGE;
}

// Whether it is an addition to rsp, or a subtraction from it, of a one-byte constant.
static bool nudges_rsp(Located source) {
  enum { OPCODE_BYTES = 3 };
  return source.instruction->length == OPCODE_BYTES + 1 && (memcmp(source.bytes, "\x48\x83\xc4", OPCODE_BYTES) == 0 ||
                                                            memcmp(source.bytes, "\x48\x83\xec", OPCODE_BYTES) == 0);
}

static Located preceding(Located source) {
  return (Located){source.instruction - 1, source.bytes - source.instruction[-1].length, 0};
}

// A store to the top of the stack cannot, if rsp is still about where the last check has found it.
static bool may_change_code(const Assembler *a, const Block *block, Located source) {
  if (!(source.instruction->traits & TRAIT_STORES)) return false;
  if (a->graph->span.shared || !looks_around(a) || !stores_near_rsp(source)) return true;
  while (source.instruction > block->instructions) {
    source = preceding(source);
    if (source.instruction->traits & TRAIT_STORES) break;
    if ((source.instruction->writes >> RSP & 1) && !nudges_rsp(source)) return true;
  }
  return false;
}

// Whether the check at the block's start holds for its `next` too. If it touches no memory, its branch can know of no
// patch that the check did not see.
static bool covers_next(const Assembler *a, const Block *block) {
  if (a->unit->kind != UNIT_HOT || !looks_around(a) || measures_emit_before || block->next.block == OUTSIDE ||
      a->graph->blocks[block->next.block].only_source != graph_index(a->graph, block))
    return false;
  for (size_t i = 0; i < block->count; i++)
    if ((block->instructions[i].traits & TRAIT_MAY_FAULT) || (block->instructions[i].writes >> RSP & 1)) return false;
  return true;
}

bool checks_are_due(const Assembler *a) {
  const Block *block = a->block;
  if (a->index)
    return may_change_code(a, block, preceding((Located){&block->instructions[a->index], block->bytes + a->offset, 0}));
  if (block->only_source == OUTSIDE) return true;
  const Block *source = &a->graph->blocks[block->only_source];
  return source->next.block != graph_index(a->graph, block) || !covers_next(a, source);
}

static Stretch stretch_to_check(const Assembler *a) {
  static uint8_t bytes[sizeof a->graph->bytes];
  const Block *block = a->block, *trusting = NULL;
  size_t index = a->index, offset = a->offset, size = 0;
  for (;;) {
    Located source = {&block->instructions[index], block->bytes + offset, 0};
    memcpy(bytes + size, source.bytes, source.instruction->length);
    size += source.instruction->length;
    offset += source.instruction->length;
    if (may_change_code(a, block, source)) break;
    if (++index < block->count) {
      if (source.instruction->traits & TRAIT_STORES) trusting = block;
      continue;
    }
    if (!covers_next(a, block)) break;
    block = &a->graph->blocks[block->next.block];
    index = offset = 0;
  }
  TargetAddress start = a->block->address + a->offset;
  return (Stretch){start, start + size, bytes, looks_around(a), trusting};
}

// Finds a comparison of registers that only branches have followed, so that doing it again brings the flags back.
static bool find_comparison(const Assembler *a, Located *comparison) {
  if (a->index || measures_emit_before) return false;
  for (const Block *block = a->block; block->only_source != OUTSIDE;) {
    block = &a->graph->blocks[block->only_source];
    if (block->flow != FLOW_BRANCH) return false;
    if (block->count == 1) continue;
    const Instruction *instruction = &block->instructions[block->count - 2];
    *comparison = (Located){instruction, block_last(block).bytes - instruction->length, 0};
    return (instruction->traits & (TRAIT_COMPARES | TRAIT_MAY_FAULT)) == TRAIT_COMPARES;
  }
  return false;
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

// It compares 32 bits, and so now and then fails for nothing.
static void emit_test_of_clearance(Emitter *e, const Block *block, bool uses_flags, CacheAddress miss) {
  Memory distance = at(RSP, (int32_t)(STACK_CLEARANCE - block->address));
  if (uses_flags) {
    emit_lea_32(e, EXPECTED, distance);
    emit_compare_constant(e, EXPECTED, 2 * STACK_CLEARANCE);
    emit_branch(e, IF_BELOW, miss);
    return;
  }
  static_assert(2 * STACK_CLEARANCE == 1 << 16, "the upper half must tell");
  emit_lea_32(e, RCX, distance);
  emit_swap_bytes_32(e, RCX);
  emit_zero_extend_16(e, RCX, RCX);
  emit_jump_if_rcx_zero(e, miss);
}

// The rights that the target had wait in the one spill slot that nothing else uses.
static void emit_lift_keys(Emitter *e) {
  emit_move_constant(e, RCX, 0);
  emit_rdpkru(e);
  emit_store(e, spill_slot(RSP), RAX);
  emit_move_constant(e, RAX, 0);
  emit_wrpkru(e);
}

static void emit_restore_state(Emitter *e, RegisterSet changed, bool keyed, const Located *comparison) {
  if ((changed & ALL_FLAGS) && comparison) {
    emit_unpark(e, comparison->instruction->reads);
    emit_bytes(e, comparison->bytes, comparison->instruction->length);
  } else if (changed & ALL_FLAGS) {
    emit_restore_flags(e);
  }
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
  Located found;
  const Located *comparison = !keyed && find_comparison(a, &found) ? &found : NULL;
  bool uses_flags = keyed || comparison || !cpu.has_fast_loop || stretch.end - stretch.start > MAX_BYTES_WITHOUT_FLAGS;
  RegisterSet spilled = keyed ? 1 << RAX | 1 << RCX | 1 << RDX : comparison ? 0 : uses_flags ? 1 << RAX : 1 << RCX;
  RegisterSet changed = spilled | (uses_flags ? ALL_FLAGS : 0), loaded = a->loaded;

  emit_park(e, a->held);
  a->held = a->loaded = 0;
  for (RegisterSet rest = spilled & ~a->spilled; rest; rest &= rest - 1) emit_spill(e, any_register(rest));
  if (!measures_emit_before) a->spilled |= spilled;  // or each check would wait for the load that ends the one before
  if (keyed) emit_lift_keys(e);
  emit_move_constant(e, CODE, stretch.start);
  if (uses_flags && !comparison) emit_save_flags(e);
  CacheAddress start = e->at;
  (uses_flags ? emit_compare_in_flags : emit_compare_in_rcx)(e, &stretch, stubs->at);
  assembler_mark(a, start, POINT_PROXY, (uint16_t)spilled);  // another thread may unmap the code
  if (stretch.trusting) emit_test_of_clearance(e, stretch.trusting, uses_flags, stubs->at);

  // A measure may check again before the instruction, and expects the parked registers loaded.
  RegisterSet dead = measures_emit_before ? 0 : a->block->dead[a->index];
  if ((dead & ALL_FLAGS) != ALL_FLAGS) dead &= ALL_REGISTERS;
  emit_restore_state(e, changed & ~dead, keyed, comparison);
  if (comparison && !(dead & ALL_FLAGS)) a->loaded = comparison->instruction->reads & PARKED;
  a->dirty |= changed & dead;
  if (measures_emit_before) parking_load(a, loaded);

  Point point = assembler_place(a, POINT_CLEAN, 0);
  emit_restore_state(stubs, changed, keyed, comparison);
  unit_emit_cut_exit(stubs, a->unit, point, EXIT_STALE);
}
