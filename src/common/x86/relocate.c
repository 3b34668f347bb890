// Edits an instruction's ModRM and displacement, and leaves the rest as it is.
#include "x86/relocate.h"

#include <assert.h>
#include <string.h>

#include "x86/operand.h"

enum { MODRM_REG = 0x38 };

uint64_t relocate_operand_address(Located source) {
  uint64_t address = instruction_target(source.instruction, source.address);
  return source.instruction->traits & TRAIT_ADDRESS_32 ? (uint32_t)address : address;
}

static void emit_with_operand(Emitter *e, Located source, unsigned mod_and_rm, const char *sib, uint32_t displacement) {
  size_t modrm = source.instruction->modrm_offset;
  uint8_t bytes[2 * MAX_INSTRUCTION_BYTES];
  memcpy(bytes, source.bytes, modrm);
  uint8_t *next = bytes + modrm;
  *next++ = (uint8_t)((source.bytes[modrm] & MODRM_REG) | mod_and_rm);
  if (sib) *next++ = (uint8_t)*sib;
  next = mempcpy(next, &displacement, 4);
  next = mempcpy(next, source.bytes + modrm + 5, source.instruction->length - modrm - 5);
  emit_bytes(e, bytes, (size_t)(next - bytes));
}

bool relocate_near(Emitter *e, Located source) {
  uint64_t address = relocate_operand_address(source);
  size_t length = source.instruction->length;
  if (emit_reaches(e, address)) {
    emit_with_operand(e, source, RBP, NULL, (uint32_t)(address - (uint64_t)(e->at + length)));
    return true;
  }
  if (!fits_int32(address) || length == MAX_INSTRUCTION_BYTES || (operand_extensions(source) & EXTEND_INDEX))
    return false;
  emit_with_operand(e, source, RSP, "\x25", (uint32_t)address);  // no base and no index
  return true;
}

Register relocate_spare_register(Located source, RegisterSet avoid) {
  static const Register CANDIDATES[] = {RSI, RDI, RBX, RBP, RDX, RCX, RAX};
  unsigned half = operand_extensions(source) & EXTEND_BASE ? R8 : RAX;
  for (size_t i = 0; i < sizeof CANDIDATES / sizeof *CANDIDATES; i++)
    if (!((source.instruction->touches | avoid) >> (CANDIDATES[i] + half) & 1)) return CANDIDATES[i] + half;
  for (Register reg = R15; reg >= R8; reg--)  // reached only by instructions with no operand to rewrite
    if (!((source.instruction->touches | avoid) >> reg & 1)) return reg;
  assert(!"an instruction uses every register");
  return NO_REGISTER;
}

void relocate_through(Emitter *e, Located source, Register base) {
  emit_with_operand(e, source, 0x80 | (base & 7), NULL, 0);
}

Located relocate_branch_operand(Located branch, Register to, Rewritten *storage) {
  const Instruction *original = branch.instruction;
  uint8_t *next = storage->bytes;
  uint8_t segment = operand_segment(branch);
  if (segment) *next++ = segment;
  if (original->traits & TRAIT_ADDRESS_32) *next++ = 0x67;
  *next++ = (uint8_t)(0x48 | (to >> 3) << 2 | operand_extensions(branch));
  size_t prefix_length = (size_t)(next - storage->bytes);
  *next++ = 0x8b;
  size_t operand_size = original->length - original->modrm_offset;
  memcpy(next, branch.bytes + original->modrm_offset, operand_size);
  *next = (uint8_t)((*next & ~MODRM_REG) | (to & 7) << 3);

  Instruction *load = &storage->instruction;
  *load = *original;
  load->flow = FLOW_NONE;
  load->prefix_length = (uint8_t)prefix_length;
  load->modrm_offset = (uint8_t)(prefix_length + 1);
  load->length = (uint8_t)(load->modrm_offset + operand_size);
  load->touches |= (uint16_t)(1 << to);
  return (Located){load, storage->bytes, branch.address + original->length - load->length};  // the same end
}

Located relocate_branch_as_push(Located branch, Rewritten *storage) {
  Located push = relocate_branch_operand(branch, RSI, storage);  // its number is push's part of the opcode
  storage->bytes[storage->instruction.prefix_length] = 0xff;
  return push;
}
