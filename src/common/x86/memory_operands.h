// Questions about Zydis's memory operands that it does not answer itself.
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

// False for anything but memory, and for memory that is only named: by lea, a prefetch, a flush or a long NOP.
bool operand_moves_bytes(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operand);

// For a gather or scatter.
unsigned scattered_index_bits(const ZydisDecodedInstruction *full);
unsigned scattered_lanes(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands,
                         const ZydisDecodedOperand *memory);
