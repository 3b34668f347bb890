// Classifies one instruction with Zydis, and names the classes.
#include "x86/classify.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "x86/arithmetic.h"
#include "x86/memory_operands.h"
#include "x86/zydis.h"

typedef enum { PREFIX_NONE, PREFIX_LOCK, PREFIX_REP, PREFIX_REPE, PREFIX_REPNE } Prefix;
static const char *const prefix_names[] = {"", "lock ", "rep ", "repe ", "repne "};

typedef enum {
  KIND_NONE,
  KIND_GENERAL,
  KIND_MEMORY,
  KIND_BROADCAST,
  KIND_SCATTERED,
  KIND_IMMEDIATE,
  KIND_RELATIVE,
  KIND_XMM,
  KIND_YMM,
  KIND_ZMM,
  KIND_TMM,
  KIND_MMX,
  KIND_X87,
  KIND_MASK,
  KIND_WRITE_MASK,
  KIND_SEGMENT,
  KIND_OTHER,
} OperandKind;
static const char *const kind_names[] = {"",    "r",   "m",  "bcst", "vm", "imm", "rel",  "xmm", "ymm",
                                         "zmm", "tmm", "mm", "st",   "k",  "{k}", "sreg", "reg"};

static OperandKind register_kind(ZydisRegister name) {
  static const OperandKind kinds[ZYDIS_REGCLASS_MAX_VALUE + 1] = {
      [ZYDIS_REGCLASS_GPR8] = KIND_GENERAL,  [ZYDIS_REGCLASS_GPR16] = KIND_GENERAL,
      [ZYDIS_REGCLASS_GPR32] = KIND_GENERAL, [ZYDIS_REGCLASS_GPR64] = KIND_GENERAL,
      [ZYDIS_REGCLASS_XMM] = KIND_XMM,       [ZYDIS_REGCLASS_YMM] = KIND_YMM,
      [ZYDIS_REGCLASS_ZMM] = KIND_ZMM,       [ZYDIS_REGCLASS_TMM] = KIND_TMM,
      [ZYDIS_REGCLASS_MMX] = KIND_MMX,       [ZYDIS_REGCLASS_X87] = KIND_X87,
      [ZYDIS_REGCLASS_MASK] = KIND_MASK,     [ZYDIS_REGCLASS_SEGMENT] = KIND_SEGMENT};
  OperandKind kind = kinds[ZydisRegisterGetClass(name)];
  return kind ? kind : KIND_OTHER;
}

static OperandKind operand_kind(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operand) {
  if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return operand->imm.is_relative ? KIND_RELATIVE : KIND_IMMEDIATE;
  if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
    if (operand->encoding != ZYDIS_OPERAND_ENCODING_MASK) return register_kind(operand->reg.value);
    return operand->reg.value == ZYDIS_REGISTER_K0 ? KIND_NONE : KIND_WRITE_MASK;
  }
  if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) return KIND_SCATTERED;
  return full->avx.broadcast.mode && !full->avx.broadcast.is_static ? KIND_BROADCAST : KIND_MEMORY;
}

static void classify_operands(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands,
                              InstructionClass *class) {
  for (size_t i = 0; i < MIN(full->operand_count_visible, MAX_VISIBLE_OPERANDS); i++) {
    OperandKind kind = class->operands[i].kind = operand_kind(full, &operands[i]);
    bool is_address = kind == KIND_MEMORY && operands[i].mem.type != ZYDIS_MEMOP_TYPE_MEM;
    if (kind && kind <= KIND_RELATIVE && !is_address) class->operands[i].bits = operands[i].size;
    if (kind == KIND_WRITE_MASK) class->traits |= CLASS_MASKED;
  }
}

// The trait for reading through the operand's base; that for writing is the next bit.
static unsigned base_trait(const ZydisDecodedOperand *operand) {
  ZydisRegister base = operand->mem.base;
  if (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS) return 0;
  if (base == ZYDIS_REGISTER_RIP || base == ZYDIS_REGISTER_EIP) return CLASS_IPREL_READ;
  if (base == ZYDIS_REGISTER_RSP) return CLASS_STACK_READ;
  if (base != ZYDIS_REGISTER_RBP) return 0;
  return operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ? CLASS_STACK_READ : CLASS_FRAME_READ;
}

static void classify_memory(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands,
                            InstructionClass *class) {
  for (const ZydisDecodedOperand *operand = operands; operand < operands + full->operand_count; operand++) {
    if (!operand_moves_bytes(full, operand)) continue;
    bool is_scattered = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
    unsigned size = operand->size / 8 * (is_scattered ? scattered_lanes(full, operands, operand) : 1);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) {
      class->read_size = size;
      class->read_count++;
      class->traits |= base_trait(operand);
    }
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
      class->write_size = size;
      class->traits |= base_trait(operand) << 1;
    }
    if (class->prefix == PREFIX_LOCK || full->mnemonic == ZYDIS_MNEMONIC_XCHG) class->traits |= CLASS_ATOMIC;
  }
}

static Prefix prefix_of(const ZydisDecodedInstruction *full) {
  if (full->attributes & ZYDIS_ATTRIB_HAS_LOCK) return PREFIX_LOCK;
  if (full->attributes & ZYDIS_ATTRIB_HAS_REP) return PREFIX_REP;
  if (full->attributes & ZYDIS_ATTRIB_HAS_REPE) return PREFIX_REPE;
  return full->attributes & ZYDIS_ATTRIB_HAS_REPNE ? PREFIX_REPNE : PREFIX_NONE;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name) {
  return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static bool sets_frame(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands) {
  if (full->mnemonic != ZYDIS_MNEMONIC_MOV) return full->mnemonic == ZYDIS_MNEMONIC_ENTER;
  return is_register(&operands[0], ZYDIS_REGISTER_RBP) && is_register(&operands[1], ZYDIS_REGISTER_RSP);
}

static unsigned flow_traits(const ZydisDecodedInstruction *full) {
  enum { SYSCALL_INTERRUPT = 0x80 };
  if (full->mnemonic == ZYDIS_MNEMONIC_SYSCALL ||
      (full->mnemonic == ZYDIS_MNEMONIC_INT && full->raw.imm[0].value.u == SYSCALL_INTERRUPT))
    return CLASS_SYSCALL;
  return full->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ? 0 : CLASS_BRANCH;
}

bool classify(const uint8_t *bytes, size_t size, InstructionClass *result) {
  ZydisDecoder decoder = zydis_decoder();
  ZydisDecodedInstruction full;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  *result = (InstructionClass){.length = 1};
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &full, operands))) return false;

  *result = (InstructionClass){full.mnemonic,     prefix_of(&full),  full.meta.category,
                               full.meta.isa_ext, full.meta.isa_set, .length = full.length};
  if (result->prefix >= PREFIX_REP) result->traits |= CLASS_REP | CLASS_PREDICATED;
  if (full.meta.category == ZYDIS_CATEGORY_CMOV || full.meta.category == ZYDIS_CATEGORY_FCMOV)
    result->traits |= CLASS_PREDICATED;
  if (sets_frame(&full, operands)) result->traits |= CLASS_SETS_FRAME;
  result->traits |= flow_traits(&full);
  classify_operands(&full, operands, result);
  classify_memory(&full, operands, result);
  classify_arithmetic(&full, operands, result);
  return true;
}

static void append(ClassName *name, const char *text) {
  size_t at = strlen(name->text);
  while (*text && at + 1 < sizeof name->text) name->text[at++] = (char)tolower((unsigned char)*text++);
}

static void append_operands(ClassName *name, const InstructionClass *class) {
  for (size_t i = 0; i < MAX_VISIBLE_OPERANDS; i++) {
    OperandKind kind = class->operands[i].kind;
    if (!kind) continue;
    append(name, kind == KIND_WRITE_MASK ? "" : i ? ", " : " ");
    append(name, kind_names[kind]);
    char bits[8];
    snprintf(bits, sizeof bits, "%u", class->operands[i].bits);
    if (class->operands[i].bits) append(name, bits);
  }
}

ClassName class_name(const InstructionClass *class, ClassNaming naming) {
  ClassName name = {0};
  if (naming == NAME_CATEGORY) {
    append(&name, ZydisCategoryGetString(class->category));
  } else if (naming == NAME_EXTENSION) {
    append(&name, ZydisISAExtGetString(class->extension));
  } else if (naming == NAME_ISA_SET) {
    append(&name, ZydisISASetGetString(class->isa_set));
  } else {
    if (naming == NAME_FORM || class->prefix != PREFIX_LOCK) append(&name, prefix_names[class->prefix]);
    append(&name, ZydisMnemonicGetString(class->mnemonic));
    if (naming == NAME_FORM) append_operands(&name, class);
  }
  return name;
}

const char *precision_name(Precision precision) {
  static const char *const names[] = {NULL, "half", "single", "double", "extended"};
  return names[precision];
}
