// Zydis does not say which instructions are arithmetic, but their mnemonics are regular: an optional v, a stem,
// perhaps digits, and a suffix for the packing and precision.
#include "x86/arithmetic.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

typedef struct {
  const char *stem;
  uint8_t flops;  // for each lane
  bool is_fused;
  bool is_complex;  // a scalar is two lanes
} Operation;

static const Operation operations[] = {
    {"add", .flops = 1},        {"sub", .flops = 1},          {"mul", .flops = 1},          {"div", .flops = 1},
    {"sqrt", .flops = 1},       {"rsqrt", .flops = 1},        {"rcp", .flops = 1},          {"min", .flops = 1},
    {"max", .flops = 1},        {"hadd", .flops = 1},         {"hsub", .flops = 1},         {"addsub", .flops = 1},
    {"dp", .flops = 2},         {"fmadd", 2, true, false},    {"fmsub", 2, true, false},    {"fnmadd", 2, true, false},
    {"fnmsub", 2, true, false}, {"fmaddsub", 2, true, false}, {"fmsubadd", 2, true, false}, {"dpbf", 4, true, false},
    {"4fmadd", 8, true, false}, {"4fnmadd", 8, true, false},  {"fmulc", 3, false, true},    {"fcmulc", 3, false, true},
    {"fmaddc", 4, true, true},  {"fcmaddc", 4, true, true},
};

static bool starts_with_any(const char *text, const char *const *starts) {
  while (*starts && !starts_with(text, *starts)) starts++;
  return *starts != NULL;
}

static const Operation *find_operation(const char *stem, size_t length) {
  while (length && isdigit((unsigned char)stem[length - 1])) length--;
  for (size_t i = 0; i < COUNT_OF(operations); i++)
    if (strncmp(operations[i].stem, stem, length) == 0 && !operations[i].stem[length]) return &operations[i];
  return NULL;
}

static void classify_x87(const char *name, InstructionClass *class) {
  static const char *const stems[] = {"add", "sub", "mul", "div", "sqrt", NULL};
  if (!starts_with_any(name + (name[1] == 'i' ? 2 : 1), stems)) return;
  class->precision = PRECISION_EXTENDED;
  class->lanes = class->flops = 1;
}

static void classify_simd(const char *name, unsigned register_bits, InstructionClass *class) {
  size_t length = strlen(name);
  if (length < 3 || name[0] == 'p') return;
  char packing = name[length - 2], type = name[length - 1];
  Precision precision = type == 'h' ? PRECISION_HALF : type == 's' ? PRECISION_SINGLE : PRECISION_DOUBLE;
  if (!strchr("sp", packing) || !strchr("hsd", type)) return;
  if (packing == 's' && !starts_with(name, "broadcast")) class->traits |= CLASS_SCALAR_SIMD;
  const Operation *operation = find_operation(name, length - 2);
  if (!operation) return;
  class->precision = precision;
  class->lanes = packing == 's' ? 1U + operation->is_complex : register_bits / (8U << precision);
  class->flops = class->lanes * operation->flops;
  if (operation->is_fused) class->traits |= CLASS_FMA;
}

static unsigned vector_register_bits(const ZydisDecodedOperand *operand) {
  if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER) return 0;
  ZydisRegisterClass kind = ZydisRegisterGetClass(operand->reg.value);
  return kind == ZYDIS_REGCLASS_XMM ? 128 : kind == ZYDIS_REGCLASS_YMM ? 256 : kind == ZYDIS_REGCLASS_ZMM ? 512 : 0;
}

// Scalar code moves, clears, negates, selects and spills its values with instructions on whole 128-bit registers.
static bool is_vector_work(const char *name, unsigned narrowest_bits, const InstructionClass *class) {
  static const char *const chores[] = {"mov",  "and",   "or",   "xor",   "pand",     "por",
                                       "pxor", "blend", "shuf", "unpck", "pternlog", NULL};
  if (narrowest_bits < 128 || class->traits & CLASS_SCALAR_SIMD) return false;
  unsigned private_memory = CLASS_STACK_READ | CLASS_STACK_WRITE | CLASS_IPREL_READ | CLASS_IPREL_WRITE;
  bool streams = (class->read_size || class->write_size) && !(class->traits & private_memory);
  return streams || !starts_with_any(name, chores);
}

void classify_arithmetic(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands,
                         InstructionClass *class) {
  const char *name = ZydisMnemonicGetString(full->mnemonic);
  if (full->meta.isa_ext == ZYDIS_ISA_EXT_X87) classify_x87(name, class);
  unsigned widest = 0, narrowest = UINT16_MAX;
  for (size_t i = 0; i < full->operand_count_visible; i++) {
    unsigned bits = vector_register_bits(&operands[i]);
    widest = MAX(widest, bits);
    bool is_memory = operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[i].mem.type == ZYDIS_MEMOP_TYPE_MEM;
    if (bits || is_memory) narrowest = MIN(narrowest, operands[i].size);
  }
  if (!widest) return;
  name += name[0] == 'v';
  classify_simd(name, widest, class);
  if (widest > 128 || (class->flops ? class->lanes > 1 : is_vector_work(name, narrowest, class)))
    class->vector_bits = widest;
}
