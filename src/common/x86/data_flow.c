// Sorts Zydis's operands into sources and destinations.
#include "x86/data_flow.h"

#include "x86/zydis.h"

static unsigned holder_of(ZydisRegister reg) {
  ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) return whole - ZYDIS_REGISTER_RAX;
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31) return HOLDER_VECTOR + whole - ZYDIS_REGISTER_ZMM0;
  return NO_HOLDER;
}

static uint64_t bit_of(ZydisRegister reg) { return holder_of(reg) == NO_HOLDER ? 0 : (uint64_t)1 << holder_of(reg); }

static DataAction action_of(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands) {
  const ZydisDecodedOperand *last = &operands[full->operand_count_visible ? full->operand_count_visible - 1 : 0];
  bool has_constant = full->operand_count_visible && last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  bool is_of_itself = last > operands && last->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                      last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER && last->reg.value == last[-1].reg.value;
  switch (full->mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
      return DATA_LOCATES;
    case ZYDIS_MNEMONIC_ADD:
      return has_constant ? DATA_OFFSETS : DATA_COMPUTES;
    case ZYDIS_MNEMONIC_SUB:
      return has_constant ? DATA_OFFSETS : is_of_itself ? DATA_SETS : DATA_SUBTRACTS;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_SUBSD:
    case ZYDIS_MNEMONIC_VSUBSD:
    case ZYDIS_MNEMONIC_SUBSS:
    case ZYDIS_MNEMONIC_VSUBSS:
      return DATA_SUBTRACTS;
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_TEST:
      return DATA_MASKS;
    case ZYDIS_MNEMONIC_XOR:
      return has_constant ? DATA_MASKS : is_of_itself ? DATA_SETS : DATA_SCRAMBLES;
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_VXORPS:
    case ZYDIS_MNEMONIC_XORPD:
    case ZYDIS_MNEMONIC_VXORPD:
      return is_of_itself ? DATA_SETS : DATA_COMPUTES;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
    case ZYDIS_MNEMONIC_DIVSD:
    case ZYDIS_MNEMONIC_VDIVSD:
      return DATA_DIVIDES;
    case ZYDIS_MNEMONIC_PUSH:
      return DATA_PUSHES;
    case ZYDIS_MNEMONIC_POP:
      return DATA_POPS;
    case ZYDIS_MNEMONIC_LEAVE:
      return DATA_LEAVES;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
      return DATA_READS_TICKS;
    default:
      if (full->meta.category == ZYDIS_CATEGORY_SETCC) return DATA_MASKS;
      return full->meta.category != ZYDIS_CATEGORY_DATAXFER ? DATA_COMPUTES : has_constant ? DATA_SETS : DATA_COPIES;
  }
}

static void add_memory(const ZydisDecodedOperand *operand, uint64_t end, DataFlow *flow) {
  flow->has_memory = true;
  flow->reads_memory = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
  flow->writes_memory = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
  flow->is_indexed = operand->mem.index != ZYDIS_REGISTER_NONE || operand->mem.segment == ZYDIS_REGISTER_FS ||
                     operand->mem.segment == ZYDIS_REGISTER_GS;
  flow->base = (uint8_t)holder_of(operand->mem.base);
  flow->bytes = (uint8_t)(operand->size / 8);
  flow->displacement =
      (int64_t)((uint64_t)operand->mem.disp.value + (operand->mem.base == ZYDIS_REGISTER_RIP ? end : 0));
  flow->address_reads = bit_of(operand->mem.base) | bit_of(operand->mem.index);
  if (flow->action != DATA_LOCATES) return;
  flow->reads_memory = false;
  flow->reads |= flow->address_reads;
}

bool data_flow_of(const uint8_t *bytes, size_t size, uint64_t address, DataFlow *flow) {
  ZydisDecoder decoder = zydis_decoder();
  ZydisDecodedInstruction full;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &full, operands))) return false;
  *flow = (DataFlow){.action = action_of(&full, operands),
                     .length = full.length,
                     .is_branch = full.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE,
                     .is_call = full.meta.category == ZYDIS_CATEGORY_CALL,
                     .timing = timing_of(&full, operands)};
  if (full.mnemonic == ZYDIS_MNEMONIC_NOP) return true;
  for (const ZydisDecodedOperand *operand = operands; operand < operands + full.operand_count; operand++) {
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
      flow->constant = full.mnemonic == ZYDIS_MNEMONIC_SUB ? -operand->imm.value.s : operand->imm.value.s;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand < operands + full.operand_count_visible)
      add_memory(operand, address + full.length, flow);
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    uint64_t bit = bit_of(operand->reg.value);
    if (bit == 1 << RSP && operand >= operands + full.operand_count_visible) continue;
    // A move or a conversion keeps only parts of a vector that hold no scalar.
    bool replaces = operand == operands && full.operand_count_visible > 1 && bit >> HOLDER_VECTOR &&
                    (flow->action == DATA_COPIES || full.meta.category == ZYDIS_CATEGORY_CONVERT);
    if (!replaces && (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)))
      flow->reads |= bit;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) flow->writes |= bit;
  }
  if (flow->action == DATA_SETS) flow->reads = 0;
  const ZydisAccessedFlags *flags = full.cpu_flags;
  if (flags && flags->tested) flow->reads |= (uint64_t)1 << HOLDER_FLAGS;
  if (flags && (flags->modified | flags->set_0 | flags->undefined)) flow->writes |= (uint64_t)1 << HOLDER_FLAGS;
  return true;
}
