// The budget's tests compare Thread.clock, and what is owed to it here, with the least count that was set.
#include "engine/translate/exit_tests.h"

#include "engine/cache/budget_tests.h"

enum { RECURSION_REACH = 4096, PUSH_CONSTANT = 0x68 };

static bool flags_are_free(const Assembler *a) {
  return !a->graph->span.changeable && (a->block->dead[a->index] & ALL_FLAGS) == ALL_FLAGS;
}

void exit_test_begin(Assembler *a) {
  if (flags_are_free(a)) {
    a->dirty |= ALL_FLAGS;
    return;
  }
  emit_spill(a->e, RAX);
  emit_save_flags(a->e);
}

static void emit_restore_state(const Assembler *a, Emitter *e) {
  if (flags_are_free(a)) return;
  emit_restore_flags(e);
  emit_unspill(e, RAX);
}

void exit_test_end(Assembler *a, Condition condition, Point point, ExitReason reason) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  emit_branch(a->e, condition, stubs->at);
  emit_restore_state(a, a->e);
  emit_restore_state(a, stubs);
  unit_emit_cut_exit(stubs, a->unit, point, reason);
}

// Leaves if the count falls before the end of the next `ahead` instructions.
static void test_budget(Assembler *a, BudgetKind kind, PointKind place, int ahead) {
  Emitter *e = a->e;
  Point point = assembler_place(a, place, kind);
  RegisterSet unused = assembler_unused(a);
  Register clock = unused ? any_register(unused) : RCX;
  exit_test_begin(a);
  if (!unused) emit_spill(e, clock);
  emit_load(e, clock, at_gs(offsetof(Thread, clock)));
  emit_lea(e, clock, at(clock, point.owed + ahead));
  emit_operate_load(e, CMP, clock, at_gs(offsetof(Thread, budget.least) + kind * sizeof(uint64_t)));
  if (!unused) emit_unspill(e, clock);
  exit_test_end(a, IF_ABOVE, point, EXIT_BUDGET);
}

// As on a back edge, the measures have nothing to take back.
void exit_test_block_budget(Assembler *a) { test_budget(a, BUDGET_EXACT, POINT_BACK_EDGE, a->block->count); }

static bool read_next(const CodeSpan *span, Located source, struct Emulated *next, Located *result) {
  *result = (Located){&next->instruction, next->bytes, source.address + source.instruction->length};
  return result->address < span->end && graph_decode(span, result->address, next) == DECODE_OK;
}

// It is aligned, perhaps after an endbr64, and followed by padding or by the push for lazy binding.
bool exit_test_spares_jump(const CodeSpan *span, Located jump) {
  struct Emulated next;
  Located after;
  return (jump.instruction->traits & TRAIT_RIP_RELATIVE) && (jump.address % 8 == 0 || jump.address % 16 == 4) &&
         read_next(span, jump, &next, &after) &&
         (next.bytes[0] == PUSH_CONSTANT || (next.instruction.traits & TRAIT_NOP));
}

static bool may_close_loop(const Assembler *a, Located source) {
  const Instruction *instruction = source.instruction;
  Flow flow = instruction->flow;
  if (flow == FLOW_INDIRECT_JUMP) return !exit_test_spares_jump(&a->graph->span, source);
  if (flow == FLOW_CALL) return instruction->relative < 0 && instruction->relative > -RECURSION_REACH;
  return (flow == FLOW_JUMP || flow_is_conditional(flow)) && instruction->relative < 0;
}

// Such an instruction takes the test of a branch that follows it, since the flags are free there.
static bool takes_test(const Assembler *a, const Instruction *instruction) {
  return !a->graph->span.changeable && instruction->flow == FLOW_NONE &&
         (instruction->kills & ~instruction->reads & ALL_FLAGS) == ALL_FLAGS;
}

// It looks past the block's end, because that may lie elsewhere in another translation.
static bool next_may_close_loop(const Assembler *a, Located source) {
  const Block *block = a->block;
  if (a->index + 1 < block->count) return a->index + 2 == block->count && may_close_loop(a, block_last(block));
  struct Emulated next;
  Located after;
  return read_next(&a->graph->span, source, &next, &after) && may_close_loop(a, after);
}

// A return is a jump if its address was put there just before, by a push or by a store at rsp as in a retpoline.
static bool sets_up_return(const Assembler *a, Located source) {
  enum { NO_DISPLACEMENT_WITH_SIB = 0x04, MOD_AND_RM = 0xc7, RSP_ALONE = 0x24, PUSH_REGISTER = 0x50 };
  const Instruction *instruction = source.instruction;
  const uint8_t *modrm = source.bytes + instruction->modrm_offset, opcode = source.bytes[instruction->prefix_length];
  bool stores = (instruction->traits & TRAIT_STORES) && instruction->modrm_offset &&
                (*modrm & MOD_AND_RM) == NO_DISPLACEMENT_WITH_SIB && modrm[1] == RSP_ALONE;
  struct Emulated next;
  Located after;
  return (stores || opcode == PUSH_CONSTANT || (opcode & ~7) == PUSH_REGISTER) &&
         read_next(&a->graph->span, source, &next, &after) && next.instruction.flow == FLOW_RETURN;
}

void exit_test_loop_budget(Assembler *a, Located source) {
  if (sets_up_return(a, source) || (takes_test(a, source.instruction) && next_may_close_loop(a, source)))
    test_budget(a, BUDGET_AT_LOOP, POINT_CLEAN, 2);
  else if (may_close_loop(a, source) && !(a->index && takes_test(a, source.instruction - 1)))
    test_budget(a, BUDGET_AT_LOOP, POINT_CLEAN, 1);
}
