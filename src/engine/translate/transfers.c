// Writes the sequences that transfers.h describes. None of them changes a live flag.
#include "engine/translate/transfers.h"

#include <string.h>

#include "engine/cache/lookup.h"
#include "engine/cpu.h"
#include "engine/switch.h"
#include "engine/translate/counting.h"
#include "engine/translate/operands.h"

static const Register TARGET = RSI;

// A byte to overwrite so that a comparison never finds equality again.
typedef struct {
  CacheAddress miss;  // the displacement that is followed when the two differ
  CacheAddress byte;
  uint8_t never_equal;
} Comparison;

static Memory ring_slot(Register index) { return at_gs_array(offsetof(Thread, ring), index); }

static void emit_restore(Emitter *e, Register reg, RegisterSet dead) {
  if (!(dead & 1U << reg)) emit_unspill(e, reg);
}

static void emit_ring_index(Emitter *e, Register index) {
  if (cpu.has_bmi2) {
    emit_rorx_32(e, index, RSP, 4);
    emit_zero_extend_8(e, index, index);
    return;
  }
  emit_move_32(e, index, RSP);
  emit_lea(e, index, at_indexed(NO_REGISTER, index, 3, 0));
  emit_lea(e, index, at_indexed(index, index, 0, 0));
  emit_zero_extend_second_byte(e, index, index);
}

static void emit_lookup(Emitter *e) {
  emit_zero_extend_16(e, RCX, TARGET);
  uint64_t table = lookup_table_address();
  if (fits_int32(table)) {
    emit_jump_memory(e, at_indexed(NO_REGISTER, RCX, 3, (int32_t)table));
    return;
  }
  emit_spill(e, RAX);
  emit_move_constant(e, RAX, table);
  emit_lea(e, RCX, at_indexed(RAX, RCX, 3, 0));
  emit_unspill(e, RAX);
  emit_jump_memory(e, at(RCX, 0));
}

// Falls through if TARGET holds the address. Overwrites rcx.
static Comparison emit_compare_target(Emitter *e, TargetAddress address, RegisterSet dead, CacheAddress miss) {
  Comparison result;
  if ((dead & ALL_FLAGS) == ALL_FLAGS) {
    if (fits_int32(address)) {
      emit_operate_constant(e, CMP, TARGET, (int32_t)address);
      result = (Comparison){.byte = e->at - 5, .never_equal = NEVER_EQUAL_MODRM};
    } else {
      emit_move_constant(e, RCX, address);
      emit_operate(e, CMP, RCX, TARGET);
      result = (Comparison){.byte = e->at - 2, .never_equal = NEVER_EQUAL_OPCODE};
    }
    emit_align_patch(e, branch_opcode_size(IF_NOT_EQUAL));
    result.miss = emit_branch(e, IF_NOT_EQUAL, miss);
    return result;
  }
  // With 0x7f as its top byte, the addend would match only an address that no code can have.
  uint64_t addend = cpu.has_fast_loop - address;
  if (fits_int32(addend))
    emit_lea_wide(e, RCX, TARGET, (int32_t)addend);
  else
    emit_move_constant_64(e, RCX, addend);
  result = (Comparison){.byte = e->at - 1, .never_equal = 0x7f};
  if (!fits_int32(addend)) emit_lea(e, RCX, at_indexed(RCX, TARGET, 0, 0));
  if (cpu.has_fast_loop) {
    result.miss = emit_loop_far(e, miss);
    return result;
  }
  CacheAddress equal = emit_jrcxz(e);
  emit_align_patch(e, branch_opcode_size(ALWAYS));
  result.miss = emit_branch(e, ALWAYS, miss);
  emit_label(e, equal);
  return result;
}

void emit_exit(Emitter *e, HeapReference reason, CacheAddress routine) {
  emit_store_constant_32(e, at_gs(offsetof(Thread, exit)), reason);
  emit_branch(e, ALWAYS, routine);
}

void emit_call_port(Emitter *e, RegisterSet dead) {
  Register index = any_register(dead & ~(1U << RCX) & (cpu.has_bmi2 ? ALL_REGISTERS : 0xf));
  bool borrows = index == NO_REGISTER;
  if (borrows) emit_spill(e, index = RAX);
  emit_ring_index(e, index);
  emit_pop_memory(e, ring_slot(index));
  emit_push(e, RCX);
  if (borrows) emit_unspill(e, index);
  emit_restore(e, RCX, dead);
}

CacheAddress emit_lookup_port(Emitter *e, TargetAddress address, RegisterSet dead) {
  CacheAddress miss = emit_compare_target(e, address, dead, cache.lookup_miss).miss;
  emit_restore(e, TARGET, dead);
  emit_restore(e, RCX, dead);
  return miss;
}

void transfers_emit_shared(void) {
  Emitter *e = &cache.areas[AREA_STUBS];
  const char *leave = switch_leave;
  CacheAddress literal = e->at;
  emit_bytes(e, &leave, sizeof leave);
  cache.leave = e->at;
  emit_jump_memory(e, at_relative((uint64_t)literal));

  cache.leave_from_call = e->at;
  emit_call_port(e, 0);
  emit_store_constant_32(e, at_gs(offsetof(Thread, wanted_port)), PORT_CALL);
  emit_branch(e, ALWAYS, cache.leave);

  cache.lookup_miss = e->at;
  emit_store(e, at_gs(offsetof(Thread, registers.rip)), TARGET);
  emit_unspill(e, TARGET);
  emit_unspill(e, RCX);
  emit_exit(e, EXIT_LOOKUP, cache.leave);

  cache.return_unpaired = e->at;
  emit_store(e, at(RSP, -8), TARGET);
  cache.return_miss = e->at;
  emit_lookup(e);
}

// Counts the block, if that was left to its transfer, which has spilled rcx. Returns what a fault must restore.
static RegisterSet count_in_transfer(Assembler *a) {
  if (a->past_body) return 0;
  a->past_body = true;
  return emit_count(a->e, &a->block->arcs[RAW_ARC_BODY], 1 << RCX);
}

static void assemble_landing(Assembler *a) {
  Emitter *e = a->e;
  Successor next = a->block->next;
  RegisterSet dead = assembler_dead_at(a, next);
  emit_store(e, at(RSP, -8), TARGET);  // as a real return leaves it
  Comparison comparison = emit_compare_target(e, next.address, dead, cache.return_miss);
  assembler_mark_patch(a, comparison.byte, POINT_LANDING, a->block, comparison.never_equal);
  const Arc *arc = next.block == OUTSIDE ? NULL : &a->graph->blocks[next.block].arcs[RAW_ARC_ENTRY];
  if (arc) emit_count(e, arc, (dead & ALL_FLAGS) | 1 << RCX);
  emit_restore(e, TARGET, dead);
  emit_restore(e, RCX, dead);
  assembler_go(a, next);
}

// Leaves the unit, and has it dropped, unless TARGET holds the address. Both scratch registers are spilled.
static void assemble_guard(Assembler *a, TargetAddress address) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  emit_compare_target(a->e, address, 0, stubs->at);
  emit_unspill(stubs, TARGET);
  emit_unspill(stubs, RCX);
  unit_emit_cut_exit(stubs, a->unit, assembler_place(a, POINT_CLEAN, 0), EXIT_STALE);
}

// Spills both scratch registers, and loads the target of an indirect jump or call.
static void assemble_target_load(Assembler *a, Located branch) {
  Emitter *e = a->e;
  emit_spill(e, RCX);
  emit_spill(e, TARGET);
  Rewritten load;
  operands_copy(a, relocate_branch_operand(branch, TARGET, &load), 1 << RCX, true);
  count_in_transfer(a);
}

static void assemble_direct_call(Assembler *a, TargetAddress callee) {
  Emitter *e = a->e;
  emit_move_constant(e, RCX, a->block->next.address);
  emit_align_patch(e, branch_opcode_size(ALWAYS));
  CacheAddress call = e->at;
  entry_link(entry_get(callee), PORT_CALL, emit_call(e, NULL), heap_reference(a->unit));
  assembler_mark(a, call, POINT_PROXY, 1 << RCX);
  assemble_landing(a);
}

// `source` is the block whose last instruction says where the target comes from: the call's own, or a PLT stub.
static void assemble_guessed_call(Assembler *a, const Block *source) {
  assemble_target_load(a, block_last(source));
  assemble_guard(a, source->taken.address);
  emit_unspill(a->e, TARGET);
  assemble_direct_call(a, source->taken.address);
}

static void assemble_inlined_call(Assembler *a) {
  Emitter *e = a->e;
  TargetAddress return_address = a->block->next.address;
  bool borrows = !fits_int32(return_address) || (!a->past_body && a->block->arcs[RAW_ARC_BODY].counted);
  if (borrows) emit_spill(e, RCX);
  count_in_transfer(a);
  if (borrows) emit_move_constant(e, RCX, return_address);
  CacheAddress push = e->at;
  if (borrows)
    emit_push(e, RCX);
  else
    emit_push_constant(e, (int32_t)return_address);
  assembler_mark(a, push, POINT_PROXY, borrows << RCX);
  if (borrows) emit_restore(e, RCX, assembler_dead_at(a, a->block->taken));
  assembler_go(a, a->block->taken);
}

static void assemble_call(Assembler *a) {
  const Block *block = a->block;
  if (block->inlined) {
    assemble_inlined_call(a);
  } else if (block->taken.block != OUTSIDE) {
    assemble_guessed_call(a, &a->graph->blocks[block->taken.block]);
  } else {
    emit_spill(a->e, RCX);
    count_in_transfer(a);
    assemble_direct_call(a, block->taken.address);
  }
}

static void assemble_indirect_call(Assembler *a) {
  assemble_target_load(a, block_last(a->block));
  CacheAddress call = a->e->at;
  VECTOR_PUSH(&a->later, (Later){LATER_CALL_STUB, emit_call(a->e, NULL), a->block, 0});
  assembler_mark(a, call, POINT_PROXY, 1 << RCX | 1 << TARGET);
  assemble_landing(a);
}

void transfer_assemble_call_stub(Emitter *e, TargetAddress return_address) {
  emit_ring_index(e, RCX);
  emit_pop_memory(e, ring_slot(RCX));
  if (fits_int32(return_address)) {
    emit_push_constant(e, (int32_t)return_address);
  } else {
    emit_move_constant(e, RCX, return_address);
    emit_push(e, RCX);
  }
  emit_lookup(e);
}

static void assemble_inlined_return(Assembler *a) {
  Emitter *e = a->e;
  RegisterSet dead = assembler_dead_at(a, a->block->taken);
  CacheAddress load = e->at;
  emit_load(e, TARGET, at(RSP, 0));
  assembler_mark(a, load, POINT_PROXY, 1 << RCX);
  assemble_guard(a, a->block->taken.address);
  emit_lea(e, RSP, at(RSP, 8));
  emit_restore(e, TARGET, dead);
  emit_restore(e, RCX, dead);
  assembler_go(a, a->block->taken);
}

// A return just after a load of rsp is some kind of jump: it has no call to pair with, and its stack may be read-only.
static bool returns_on_another_stack(const Block *block) {
  return block->count > 1 && (block->instructions[block->count - 2].traits & TRAIT_SWITCHES_STACK);
}

static void assemble_return(Assembler *a) {
  Emitter *e = a->e;
  Located last = block_last(a->block);
  emit_spill(e, RCX);
  emit_spill(e, TARGET);
  count_in_transfer(a);
  if (a->block->inlined) {
    assemble_inlined_return(a);
    return;
  }
  uint16_t popped = 0;
  if (last.instruction->length > last.instruction->prefix_length + 1)
    memcpy(&popped, last.bytes + last.instruction->length - sizeof popped, sizeof popped);
  bool paired = !popped && !returns_on_another_stack(a->block);
  if (paired) emit_ring_index(e, RCX);
  CacheAddress pop = e->at;
  emit_pop(e, TARGET);
  assembler_mark(a, pop, POINT_PROXY, 1 << RCX);
  if (paired) {
    emit_push_memory(e, ring_slot(RCX));
    emit_return(e);
    return;
  }
  if (popped) emit_lea(e, RSP, at(RSP, popped));
  emit_lookup(e);
}

void transfer_assemble(Assembler *a) {
  const Block *block = a->block;
  if (block->flow == FLOW_CALL) {
    assemble_call(a);
  } else if (block->flow == FLOW_RETURN) {
    assemble_return(a);
  } else if (block->flow == FLOW_INDIRECT_JUMP) {
    assemble_target_load(a, block_last(block));
    emit_lookup(a->e);
  } else if (block->guessed) {
    assemble_guessed_call(a, block);
  } else {
    assemble_indirect_call(a);
  }
}
