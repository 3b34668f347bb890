// Reads ModRM, SIB and displacement.
#include "x86/operand.h"

#include <string.h>

unsigned operand_extensions(Located source) {
  const uint8_t *opcode = source.bytes + source.instruction->prefix_length;
  bool is_xop = opcode[0] == 0x8f && (opcode[1] & 0x38);
  if (opcode[0] == 0xc4 || opcode[0] == 0x62 || is_xop) return ~(unsigned)opcode[1] >> 5 & 3;
  return opcode > source.bytes && (opcode[-1] & 0xf0) == 0x40 ? opcode[-1] & 3 : 0;
}

uint8_t operand_segment(Located source) {
  uint8_t segment = 0;
  for (size_t i = 0; i < source.instruction->prefix_length; i++)
    if ((source.bytes[i] & 0xfe) == 0x64) segment = source.bytes[i];
  return segment;
}

Memory operand_memory(Located source) {
  const uint8_t *next = source.bytes + source.instruction->modrm_offset;
  unsigned mod = *next >> 6, base = *next++ & 7, extensions = operand_extensions(source);
  Memory memory = at(NO_REGISTER, 0);
  if (base == RSP) {
    unsigned index = (*next >> 3 & 7) | (extensions & EXTEND_INDEX) << 2;
    if (index != RSP) memory.index = (uint8_t)index;
    memory.scale_log2 = *next >> 6;
    base = *next++ & 7;
  }
  bool has_base = mod != 0 || base != RBP;
  if (has_base) memory.base = (uint8_t)(base | (extensions & EXTEND_BASE) << 3);
  int32_t displacement = mod == 1 ? (*next ^ 0x80) - 0x80 : 0;
  if (mod == 2 || !has_base) memcpy(&displacement, next, sizeof displacement);
  memory.displacement = displacement;
  return memory;
}

uint64_t operand_address(Located source, const uint64_t registers[16], uint64_t fs_base, uint64_t gs_base) {
  uint64_t address = instruction_target(source.instruction, source.address);
  if (!(source.instruction->traits & TRAIT_RIP_RELATIVE)) {
    Memory memory = operand_memory(source);
    address = (uint64_t)memory.displacement + (memory.base == NO_REGISTER ? 0 : registers[memory.base]) +
              (memory.index == NO_REGISTER ? 0 : registers[memory.index] << memory.scale_log2);
  }
  if (source.instruction->traits & TRAIT_ADDRESS_32) address = (uint32_t)address;
  uint8_t segment = operand_segment(source);
  return address + (segment == 0x64 ? fs_base : segment ? gs_base : 0);
}
