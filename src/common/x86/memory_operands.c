// Goes by the mnemonic where Zydis has no field.
#include "x86/memory_operands.h"

#include <string.h>
#include <sys/param.h>

static bool is_hint(const ZydisDecodedInstruction *full) {
  const char *name = ZydisMnemonicGetString(full->mnemonic);
  return full->mnemonic == ZYDIS_MNEMONIC_NOP || full->meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512 ||
         strstr(name, "prefetch") || strstr(name, "clflush") || full->mnemonic == ZYDIS_MNEMONIC_CLWB ||
         full->mnemonic == ZYDIS_MNEMONIC_CLDEMOTE;
}

bool operand_moves_bytes(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operand) {
  return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size &&
         (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM || operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) && !is_hint(full);
}

// As in vgatherqps and vpscatterqd.
unsigned scattered_index_bits(const ZydisDecodedInstruction *full) {
  return strstr(ZydisMnemonicGetString(full->mnemonic), "erq") ? 64 : 32;
}

// As many as fit both its data and its indexes.
unsigned scattered_lanes(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands,
                         const ZydisDecodedOperand *memory) {
  const ZydisDecodedOperand *data = memory == operands ? &operands[full->operand_count_visible - 1] : operands;
  return MIN(ZydisRegisterGetWidth(full->machine_mode, data->reg.value) / memory->size,
             ZydisRegisterGetWidth(full->machine_mode, memory->mem.index) / scattered_index_bits(full));
}
