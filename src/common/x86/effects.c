// Errs on the safe side: a register or flag is killed only if no processor can let its old value show.
#include "x86/effects.h"

enum {
  INC_FLAGS = ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF,
};

static Flow flow_of(const ZydisDecodedInstruction *full) {
  if (full->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return FLOW_FAR;
  bool direct = full->raw.imm[0].is_relative;
  switch (full->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
      return direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
      return direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
      return FLOW_RETURN;
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
      return FLOW_COUNT_BRANCH;
    case ZYDIS_MNEMONIC_SYSCALL:
      return FLOW_SYSCALL;
    case ZYDIS_MNEMONIC_XBEGIN:
      return FLOW_XBEGIN;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSENTER:
      return FLOW_FAR;
    case ZYDIS_MNEMONIC_INT:  // the vector is not part of the shape: see `complete` in decode.c
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return FLOW_TRAP;
    default:
      return direct ? FLOW_BRANCH : FLOW_NONE;
  }
}

static uint32_t traits_of_mnemonic(ZydisMnemonic mnemonic) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
      return TRAIT_LEA;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
      return TRAIT_NOP;
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
      return TRAIT_GS_STATE;
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
      return TRAIT_POPS_FLAGS;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
      return TRAIT_COMPARES;
    case ZYDIS_MNEMONIC_PAUSE:
      return TRAIT_PAUSE;
    case ZYDIS_MNEMONIC_CPUID:
      return TRAIT_CPUID;
    case ZYDIS_MNEMONIC_XGETBV:
      return TRAIT_XGETBV;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
      return TRAIT_READS_TICKS;
    case ZYDIS_MNEMONIC_RDPID:
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
      return TRAIT_UNSTEADY;
    case ZYDIS_MNEMONIC_FCMOVB:
    case ZYDIS_MNEMONIC_FCMOVBE:
    case ZYDIS_MNEMONIC_FCMOVE:
    case ZYDIS_MNEMONIC_FCMOVNB:
    case ZYDIS_MNEMONIC_FCMOVNBE:
    case ZYDIS_MNEMONIC_FCMOVNE:
    case ZYDIS_MNEMONIC_FCMOVNU:
    case ZYDIS_MNEMONIC_FCMOVU:
      return TRAIT_CONDITIONAL_MOVE;
    default:
      return 0;
  }
}

// Whether only an operand could make it fault.
static bool is_harmless(const ZydisDecodedInstruction *full) {
  if (full->mnemonic == ZYDIS_MNEMONIC_LEA || full->mnemonic == ZYDIS_MNEMONIC_ENDBR64) return true;
  if (full->mnemonic == ZYDIS_MNEMONIC_DIV || full->mnemonic == ZYDIS_MNEMONIC_IDIV) return false;
  if (full->meta.isa_ext != ZYDIS_ISA_EXT_BASE && full->meta.isa_ext != ZYDIS_ISA_EXT_LONGMODE) return false;
  switch (full->meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_WIDENOP:
      return true;
    default:
      return false;
  }
}

static RegisterSet flags_killed(ZydisMnemonic mnemonic) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_POPCNT:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_VCOMISD:
    case ZYDIS_MNEMONIC_VCOMISS:
    case ZYDIS_MNEMONIC_VUCOMISD:
    case ZYDIS_MNEMONIC_VUCOMISS:
    case ZYDIS_MNEMONIC_XOR:
      return ALL_FLAGS;
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_INC:
      return OTHER_FLAGS;
    default:
      return 0;
  }
}

static bool overwrites_destination(ZydisMnemonic mnemonic) {
  return mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
         mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_LEA || mnemonic == ZYDIS_MNEMONIC_POP;
}

static RegisterSet set_of(ZydisRegister reg) {
  ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
  return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? 1u << (whole - ZYDIS_REGISTER_RAX) : 0;
}

static void add_register(Instruction *instruction, const ZydisDecodedInstruction *full,
                         const ZydisDecodedOperand *operand) {
  RegisterSet set = set_of(operand->reg.value);
  ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
  instruction->touches |= set;
  if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) instruction->writes |= set;
  if (operand->id == 0 && overwrites_destination(full->mnemonic) && operand->size >= 32)
    instruction->kills |= set;
  else if (!(instruction->traits & TRAIT_NOP))
    instruction->reads |= set;
  if (class == ZYDIS_REGCLASS_SEGMENT || class == ZYDIS_REGCLASS_CONTROL || class == ZYDIS_REGCLASS_DEBUG)
    instruction->traits |= TRAIT_MAY_FAULT;
  if (operand->reg.value == ZYDIS_REGISTER_GS && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
    instruction->traits |= TRAIT_GS_STATE;
}

static void add_memory(Instruction *instruction, const ZydisDecodedInstruction *full,
                       const ZydisDecodedOperand *operand) {
  bool hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
  if (instruction->traits & TRAIT_NOP) return;
  if (hidden || !(full->attributes & ZYDIS_ATTRIB_HAS_SIB)) {
    RegisterSet set = set_of(operand->mem.base) | set_of(operand->mem.index);
    instruction->reads |= set;
    instruction->touches |= set;
  }
  if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP)
    instruction->traits |= TRAIT_RIP_RELATIVE;
  if (instruction->traits & TRAIT_LEA) return;
  instruction->traits |= TRAIT_MAY_FAULT;
  if (operand->mem.segment == ZYDIS_REGISTER_GS) instruction->traits |= TRAIT_GS_OPERAND;
  if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) instruction->traits |= TRAIT_STORES;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg) {
  return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static bool switches_stack(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands) {
  if (full->mnemonic == ZYDIS_MNEMONIC_XCHG)
    return is_register(&operands[0], ZYDIS_REGISTER_RSP) || is_register(&operands[1], ZYDIS_REGISTER_RSP);
  if (!overwrites_destination(full->mnemonic) || !is_register(&operands[0], ZYDIS_REGISTER_RSP)) return false;
  if (full->mnemonic != ZYDIS_MNEMONIC_LEA) return !is_register(&operands[1], ZYDIS_REGISTER_RBP);
  return (full->attributes & ZYDIS_ATTRIB_HAS_SIB) || operands[1].mem.base != ZYDIS_REGISTER_RBP;
}

Instruction effects_of(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands) {
  Instruction instruction = {
      .length = full->length,
      .flow = flow_of(full),
      .modrm_offset = full->attributes & ZYDIS_ATTRIB_HAS_MODRM ? full->raw.modrm.offset : 0,
      .traits = traits_of_mnemonic(full->mnemonic),
      .kills = flags_killed(full->mnemonic),
  };
  for (int i = 0; i < full->operand_count; i++) {
    if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER) add_register(&instruction, full, &operands[i]);
    if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY) add_memory(&instruction, full, &operands[i]);
  }
  ZydisAccessedFlagsMask tested = full->cpu_flags ? full->cpu_flags->tested : 0;
  if (tested & ZYDIS_CPUFLAG_CF) instruction.reads |= CARRY_FLAG;
  if (tested & INC_FLAGS) instruction.reads |= OTHER_FLAGS;
  if (instruction.flow >= FLOW_SYSCALL || full->mnemonic == ZYDIS_MNEMONIC_PUSHF ||
      full->mnemonic == ZYDIS_MNEMONIC_PUSHFQ)
    instruction.reads = ALL_REGISTERS | ALL_FLAGS;

  if (!is_harmless(full)) instruction.traits |= TRAIT_MAY_FAULT;
  if (switches_stack(full, operands)) instruction.traits |= TRAIT_SWITCHES_STACK;
  if (full->meta.category == ZYDIS_CATEGORY_CMOV) instruction.traits |= TRAIT_CONDITIONAL_MOVE;
  if (full->address_width == 32) instruction.traits |= TRAIT_ADDRESS_32;
  if (full->meta.category == ZYDIS_CATEGORY_STRINGOP &&
      (full->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)))
    instruction.traits |= TRAIT_REP;
  return instruction;
}
