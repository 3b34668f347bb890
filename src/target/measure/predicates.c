// Adds the condition to a tally once the instruction has completed. No conditional move writes the flags.
#include "measure/predicates.h"

#include "engine/counters.h"
#include "engine/translate/counting.h"

static Condition move_condition(Located move) {
  static const Condition X87_CONDITIONS[] = {IF_BELOW, IF_EQUAL, IF_BELOW_OR_EQUAL, IF_PARITY};
  const uint8_t *opcode = move.bytes + move.instruction->prefix_length;
  if (*opcode == 0x0f) return condition_of(move.bytes, move.instruction);
  return X87_CONDITIONS[opcode[1] >> 3 & 3] ^ (*opcode & 1);  // DB is the opposite of DA
}

// Leaves 1 in rcx if the REP instruction began with a count, and else 0.
static void emit_had_count(Emitter *e, const Instruction *instruction) {
  (instruction->traits & TRAIT_ADDRESS_32 ? emit_load_32 : emit_load)(e, RCX, at_gs(offsetof(Thread, rep_count)));
  CacheAddress none = emit_jrcxz(e);
  emit_move_constant(e, RCX, 1);
  emit_label(e, none);
}

static void emit_after(Assembler *a, Located source) {
  Emitter *e = a->e;
  if (!(source.instruction->traits & (TRAIT_CONDITIONAL_MOVE | TRAIT_REP))) return;
  uint32_t counter = counters_new_tally(RAW_TALLY_PREDICATE_TRUE, source.address, a->graph->span.id);
  emit_spill(e, RCX);
  if (source.instruction->traits & TRAIT_REP) {
    emit_had_count(e, source.instruction);
  } else {
    emit_move_constant(e, RCX, 0);
    emit_set(e, move_condition(source), RCX);
  }
  emit_count_rcx(e, counter);
  emit_unspill(e, RCX);
}

const Measure PREDICATES = {.emit_after = emit_after};
