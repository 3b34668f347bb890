// The floating-point work and the vector width of an instruction.
#pragma once

#include <Zydis/Zydis.h>

#include "x86/instruction_class.h"

// Sets the precision, lanes, flops and vector width of a class whose memory accesses are known.
void classify_arithmetic(const ZydisDecodedInstruction *full, const ZydisDecodedOperand *operands,
                         InstructionClass *class);
