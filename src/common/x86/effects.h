// Sums up a Zydis instruction: its control flow, traits, and use of registers and flags.
#pragma once

#include <Zydis/Zydis.h>

#include "x86/instruction.h"

// Leaves out prefix_length, `relative`, and the registers that a SIB byte names.
Instruction effects_of(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands);
