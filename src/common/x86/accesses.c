// Reads Zydis's operands, and corrects those that it gives only in outline: the stack's, masks and gathers.
#include "x86/accesses.h"

#include <string.h>
#include <sys/param.h>

#include "x86/memory_operands.h"
#include "x86/zydis.h"

typedef struct {
  ZydisDecodedInstruction full;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

static Register general_register(ZydisRegister name) {
  ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? whole - ZYDIS_REGISTER_RAX : NO_REGISTER;
}

static VectorRegister vector_register(ZydisRegister name) {
  static const uint8_t banks[ZYDIS_REGCLASS_MAX_VALUE + 1] = {[ZYDIS_REGCLASS_MMX] = BANK_MMX,
                                                              [ZYDIS_REGCLASS_XMM] = BANK_XMM,
                                                              [ZYDIS_REGCLASS_YMM] = BANK_YMM,
                                                              [ZYDIS_REGCLASS_ZMM] = BANK_ZMM};
  return (VectorRegister){banks[ZydisRegisterGetClass(name)], (uint8_t)ZydisRegisterGetId(name)};
}

static bool is_stack_slot(const ZydisDecodedOperand *operand) {
  return operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && general_register(operand->mem.base) == RSP;
}

static MemoryOperand memory_operand(Located source, const Decoded *decoded, const ZydisDecodedOperand *operand) {
  bool is_stack = is_stack_slot(operand) || decoded->full.mnemonic == ZYDIS_MNEMONIC_LEAVE;
  MemoryOperand result = {
      .memory = at_indexed(general_register(operand->mem.base), general_register(operand->mem.index),
                           operand->mem.scale ? __builtin_ctz(operand->mem.scale) : 0, 0),
      .size = operand->size / 8,
      .kinds = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? ACCESS_READ : 0) |
               (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ACCESS_WRITE : 0),
      .segment = operand->mem.segment == ZYDIS_REGISTER_FS   ? SEGMENT_FS
                 : operand->mem.segment == ZYDIS_REGISTER_GS ? SEGMENT_GS
                                                             : SEGMENT_FLAT,
      .is_narrow = decoded->full.address_width == 32 && !is_stack,
  };
  result.memory.displacement = operand->mem.disp.value;
  if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP)
    result.memory.displacement = (int64_t)relocate_operand_address(source);
  if (is_stack) result.segment = SEGMENT_FLAT;
  if (is_stack && result.kinds == ACCESS_WRITE) result.memory.displacement = -(int64_t)result.size;
  return result;
}

// Whether the mask of an AVX-512 instruction applies to its memory, and not only to its result.
static bool mask_covers_memory(const ZydisDecodedInstruction *full) {
  if (full->avx.mask.reg <= ZYDIS_REGISTER_K0) return false;
  switch (full->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
      return false;
    default:
      return true;
  }
}

static void set_mask(Accesses *accesses, Reach reach, ZydisRegister mask, unsigned element_bytes) {
  accesses->reach = reach;
  accesses->mask = vector_register(mask);
  accesses->element_bytes = (uint8_t)element_bytes;
  accesses->lanes = (uint8_t)(accesses->operands[0].size / element_bytes);
}

static void describe_opmask(const Decoded *decoded, const ZydisDecodedOperand *memory, Accesses *accesses) {
  const ZydisDecodedInstruction *full = &decoded->full;
  bool is_packed = full->meta.category == ZYDIS_CATEGORY_COMPRESS || full->meta.category == ZYDIS_CATEGORY_EXPAND;
  set_mask(accesses, is_packed ? REACH_PACKED : REACH_MASKED, full->avx.mask.reg, MAX(memory->element_size / 8, 1));
  if (!full->avx.broadcast.mode) return;
  const ZydisDecodedOperand *result = decoded->operands;
  unsigned lane_bits = memory->element_size;
  if (ZydisRegisterGetClass(result->reg.value) != ZYDIS_REGCLASS_MASK) lane_bits = MAX(lane_bits, result->element_size);
  accesses->lanes = (uint8_t)(full->avx.vector_length / lane_bits);
}

static void describe_scattered(const Decoded *decoded, const ZydisDecodedOperand *memory, Accesses *accesses) {
  bool has_opmask = decoded->full.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
  set_mask(accesses, REACH_SCATTERED, has_opmask ? decoded->full.avx.mask.reg : decoded->operands[2].reg.value,
           memory->size / 8);
  accesses->lanes = (uint8_t)scattered_lanes(&decoded->full, decoded->operands, memory);
  accesses->indexes = vector_register(memory->mem.index);
  accesses->index_bytes = (uint8_t)(scattered_index_bits(&decoded->full) / 8);
}

// With a nesting level, it also copies the frame pointers of the levels around it.
static void describe_enter(const Decoded *decoded, Accesses *accesses) {
  int level = (int)(decoded->operands[1].imm.value.u % 32), word = decoded->full.operand_width / 8;
  accesses->count = 0;
  if (level > 1)
    accesses->operands[accesses->count++] =
        (MemoryOperand){at(RBP, -word * (level - 1)), (uint16_t)(word * (level - 1)), .kinds = ACCESS_READ};
  accesses->operands[accesses->count++] =
      (MemoryOperand){at(RSP, -word * (level + 1)), (uint16_t)(word * (level + 1)), .kinds = ACCESS_WRITE};
}

static void describe_state(Accesses *accesses, Reach reach) {
  accesses->reach = reach;
  accesses->operands[0].kinds = reach == REACH_RESTORED_STATE ? ACCESS_READ : ACCESS_WRITE;
}

static void describe_reach(const Decoded *decoded, const ZydisDecodedOperand *memory, Accesses *accesses) {
  const ZydisDecodedOperand *second = &decoded->operands[1];
  switch (decoded->full.mnemonic) {
    case ZYDIS_MNEMONIC_ENTER:
      return describe_enter(decoded, accesses);
    case ZYDIS_MNEMONIC_POP:  // an address that uses rsp sees it after the pop
      if (accesses->count == 2 && accesses->operands[0].memory.base == RSP)
        accesses->operands[0].memory.displacement += accesses->operands[0].size;
      return;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
      if (second->type != ZYDIS_OPERAND_TYPE_REGISTER) return;
      accesses->reach = REACH_BIT;
      accesses->bit_register = general_register(second->reg.value);
      return;
    case ZYDIS_MNEMONIC_XLAT:
      accesses->reach = REACH_TABLE;
      accesses->operands[0].memory.index = NO_REGISTER;
      return;
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
      accesses->operands[0].kinds = ACCESS_WRITE;
      return set_mask(accesses, REACH_MASKED, second->reg.value, 1);
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
      return set_mask(accesses, REACH_MASKED, second->reg.value, 4);
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
      return set_mask(accesses, REACH_MASKED, second->reg.value, 8);
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVE64:
    case ZYDIS_MNEMONIC_XSAVEOPT:
    case ZYDIS_MNEMONIC_XSAVEOPT64:
      return describe_state(accesses, REACH_STATE);
    case ZYDIS_MNEMONIC_XSAVEC:
    case ZYDIS_MNEMONIC_XSAVEC64:
      return describe_state(accesses, REACH_PACKED_STATE);
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64:
      return describe_state(accesses, REACH_RESTORED_STATE);
    default:
      if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        describe_scattered(decoded, memory, accesses);
      else if (mask_covers_memory(&decoded->full))
        describe_opmask(decoded, memory, accesses);
  }
}

static void describe_memory(Located source, const Decoded *decoded, Accesses *accesses) {
  const ZydisDecodedOperand *first = NULL;
  for (size_t i = 0; i < decoded->full.operand_count && accesses->count < MAX_MEMORY_OPERANDS; i++) {
    const ZydisDecodedOperand *operand = &decoded->operands[i];
    if (!operand_moves_bytes(&decoded->full, operand)) continue;
    accesses->operands[accesses->count++] = memory_operand(source, decoded, operand);
    if (!first) first = operand;
  }
  if (!first) return;
  if (source.instruction->traits & TRAIT_REP) accesses->reach = REACH_REPEATED;
  describe_reach(decoded, first, accesses);
  accesses->is_atomic =
      (decoded->full.attributes & ZYDIS_ATTRIB_HAS_LOCK) || decoded->full.mnemonic == ZYDIS_MNEMONIC_XCHG;
}

static void describe_step(const Decoded *decoded, Accesses *accesses) {
  const ZydisDecodedOperand *first = decoded->operands, *second = first + 1;
  ZydisMnemonic mnemonic = decoded->full.mnemonic;
  if (decoded->full.operand_width != 64) return;
  Register target = first->type == ZYDIS_OPERAND_TYPE_REGISTER ? general_register(first->reg.value) : NO_REGISTER;
  bool adds = mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB;
  if (mnemonic == ZYDIS_MNEMONIC_PUSH || (mnemonic == ZYDIS_MNEMONIC_POP && target != RSP)) {
    accesses->stepped = RSP;
    accesses->step = mnemonic == ZYDIS_MNEMONIC_PUSH ? -8 : 8;
  } else if (adds && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && second->imm.value.s != INT32_MIN) {
    accesses->stepped = target;
    accesses->step = (int32_t)(mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s : -second->imm.value.s);
  }
}

static void describe_changes(Located source, const Decoded *decoded, Accesses *accesses) {
  for (const ZydisDecodedOperand *operand = decoded->operands;
       operand < decoded->operands + decoded->full.operand_count; operand++)
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
      accesses->changes |= (uint16_t)(1U << general_register(operand->reg.value));
  // Zydis leaves out the pointers of some string instructions.
  if (decoded->full.meta.category == ZYDIS_CATEGORY_STRINGOP) accesses->changes |= source.instruction->touches;
  describe_step(decoded, accesses);
  accesses->changes &= (uint16_t) ~(1U << accesses->stepped);
  accesses->sets_fs = decoded->full.mnemonic == ZYDIS_MNEMONIC_WRFSBASE;
}

void accesses_of(Located source, Accesses *accesses) {
  ZydisDecoder decoder = zydis_decoder();
  Decoded decoded;
  *accesses = (Accesses){.stepped = NO_REGISTER};
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, source.bytes, source.instruction->length, &decoded.full,
                                           decoded.operands))) {
    accesses->changes = ALL_REGISTERS;
    return;
  }
  accesses->mnemonic = decoded.full.mnemonic;
  describe_memory(source, &decoded, accesses);
  describe_changes(source, &decoded, accesses);
}

const char *accesses_mnemonic(const Accesses *accesses) { return ZydisMnemonicGetString(accesses->mnemonic); }
