// Instructions fall into a few families, by the start of their names. bench/machine.c measures the common ones.
#include "x86/timing.h"

#include <string.h>

#include "base/memory.h"
#include "x86/zydis.h"

enum { SLOW_REPETITION_BYTES = 64 };

// The first row that matches stands. A vector instruction is matched without its v.
static const struct {
  const char *starts;
  uint8_t latency, busy;
} FAMILIES[] = {
    {"divs divp", 13, 4},
    {"sqrt", 20, 8},
    {"div idiv", 12, 6},
    {"fmadd fmsub fnmadd fnmsub", 4, 0},
    {"adds addp subs subp muls mulp round rcp rsqrt pmul pmadd psad imul mul crc32 pdep pext", 3, 0},
    {"cvt", 6, 0},
    {"aes pclmul sha", 4, 0},
    {"hadd hsub phadd phsub dpp pcmpistr pcmpestr", 6, 2},
    {"perm extract pextr pinsr pmovmsk movmsk comis ucomis ptest", 3, 0},
    {"bsf bsr", 3, 3},
    {"gather pgather scatter pscatter", 20, 8},
    {"fdiv fidiv fsqrt", 15, 6},
    {"fsin fcos fptan fpatan fyl2x f2xm1 fprem fscale", 100, 100},
    {"fadd fsub fmul fiadd fisub fimul fild fist", 6, 0},
    {"rdtsc", 36, 36},
    {"mfence pause", 64, 64},
    {"cpuid rdrand rdseed xsave xrstor fxsave fxrstor", 100, 100},
};

static bool starts_with_one(const char *name, const char *starts) {
  for (size_t length; (length = strcspn(starts, " ")); starts += length + (starts[length] == ' '))
    if (strncmp(name, starts, length) == 0) return true;
  return false;
}

static Timing timing_of_name(ZydisMnemonic mnemonic) {
  static uint8_t rows[ZYDIS_MNEMONIC_MAX_VALUE + 1];  // each plus one
  size_t row = __atomic_load_n(&rows[mnemonic], __ATOMIC_RELAXED);
  if (!row--) {
    const char *name = ZydisMnemonicGetString(mnemonic);
    for (row = 0; row < COUNT_OF(FAMILIES) && !starts_with_one(name + (*name == 'v'), FAMILIES[row].starts);) row++;
    __atomic_store_n(&rows[mnemonic], (uint8_t)(row + 1), __ATOMIC_RELAXED);
  }
  return row < COUNT_OF(FAMILIES) ? (Timing){FAMILIES[row].latency, .busy = FAMILIES[row].busy}
                                  : (Timing){.latency = 1};
}

static bool is_vector(const ZydisDecodedOperand *operand) {
  return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value >= ZYDIS_REGISTER_XMM0 &&
         operand->reg.value <= ZYDIS_REGISTER_ZMM31;
}

Timing timing_of(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands) {
  Timing timing = timing_of_name(full->mnemonic);
  ZydisInstructionCategory category = full->meta.category;
  bool has_memory = full->operand_count_visible > 1 &&
                    (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY || operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY);
  if ((full->mnemonic == ZYDIS_MNEMONIC_DIV || full->mnemonic == ZYDIS_MNEMONIC_IDIV) && full->operand_width == 64)
    timing = (Timing){16, .busy = 9};
  if (category == ZYDIS_CATEGORY_DATAXFER && full->operand_count_visible > 1 && timing.latency == 1) {
    if (has_memory || (operands[0].size >= 32 && operands[0].size == operands[1].size)) timing.latency = 0;
    if (!has_memory && is_vector(&operands[0]) != is_vector(&operands[1])) timing.latency = 3;
  }
  timing.is_locked =
      (full->attributes & ZYDIS_ATTRIB_HAS_LOCK) || (full->mnemonic == ZYDIS_MNEMONIC_XCHG && has_memory);
  if (category == ZYDIS_CATEGORY_STRINGOP && (full->attributes & ZYDIS_ATTRIB_HAS_REP))
    timing.string_bytes = full->operand_width / 8;
  else if (category == ZYDIS_CATEGORY_STRINGOP && (full->attributes & (ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)))
    timing.string_bytes = SLOW_REPETITION_BYTES;
  return timing;
}
