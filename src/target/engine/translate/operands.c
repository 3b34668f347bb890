// Rewrites RIP-relative operands, and lends GS to the target for the instructions that use it.
#include "engine/translate/operands.h"

static void copy_with_borrowed_registers(Assembler *a, Located source) {
  Emitter *e = a->e;
  unsigned traits = source.instruction->traits;
  Register base = relocate_spare_register(source, 0);
  Register own_gs = relocate_spare_register(source, 1U << base);
  RegisterSet borrowed = 1U << base;
  emit_spill(e, base);
  if (traits & TRAIT_GS_OPERAND) {  // the signal handler finds the thread without GS
    borrowed |= 1U << own_gs;
    emit_spill(e, own_gs);
    emit_load(e, own_gs, at_gs(offsetof(Thread, self)));
    emit_load(e, base, at_gs(offsetof(Thread, registers.gs_base)));
    emit_wrgsbase(e, base);
  }
  if (traits & TRAIT_RIP_RELATIVE) emit_move_constant(e, base, relocate_operand_address(source));
  CacheAddress start = e->at;
  if (traits & TRAIT_RIP_RELATIVE)
    relocate_through(e, source, base);
  else
    emit_bytes(e, source.bytes, source.instruction->length);
  assembler_mark(a, start, POINT_PROXY, (uint16_t)borrowed);
  if (traits & TRAIT_GS_OPERAND) {
    emit_wrgsbase(e, own_gs);
    emit_unspill(e, own_gs);
  }
  emit_unspill(e, base);
}

void operands_copy(Assembler *a, Located source, bool is_proxy) {
  Emitter *e = a->e;
  const Instruction *instruction = source.instruction;
  CacheAddress start = e->at;
  if (!(instruction->traits & (TRAIT_RIP_RELATIVE | TRAIT_GS_OPERAND))) {
    emit_bytes(e, source.bytes, instruction->length);
  } else if ((instruction->traits & TRAIT_GS_OPERAND) || !relocate_near(e, source)) {
    if (!is_proxy) assembler_mark_start(a);
    copy_with_borrowed_registers(a, source);
    return;
  }
  if (!is_proxy)
    assembler_mark(a, start, a->dirty ? POINT_DIRTY : POINT_CLEAN, 0);
  else if (instruction->traits & TRAIT_MAY_FAULT)
    assembler_mark(a, start, POINT_PROXY, 0);
}
