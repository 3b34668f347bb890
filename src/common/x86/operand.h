// Works out where an instruction's explicit memory operand points.
#pragma once

#include "x86/emit.h"

// The operand as the emitter takes it, without its segment. Not for RIP-relative operands or vector indexes.
Memory operand_memory(Located source);

// 0x64 for FS, 0x65 for GS, or 0.
uint8_t operand_segment(Located source);

// The X and B bits of the REX, VEX, XOP or EVEX prefix.
enum { EXTEND_BASE = 1, EXTEND_INDEX = 2 };
unsigned operand_extensions(Located source);

uint64_t operand_address(Located source, const uint64_t registers[16], uint64_t fs_base, uint64_t gs_base);
