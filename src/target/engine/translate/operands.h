// Copies an instruction that does not transfer control, so that its operands mean what they did.
#pragma once

#include "engine/translate/assembler.h"

// A proxy is inserted code that stands for the current instruction; otherwise `source` is that instruction.
void operands_copy(Assembler *a, Located source, bool is_proxy);
