// Writes x86-64 instructions: one call each, in Intel operand order. Operands are 64-bit unless the name says
// otherwise.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/address.h"
#include "x86/decode.h"

enum { CACHE_LINE = 64 };

// Writes at `at`. Past `limit` it keeps overwriting the last few bytes and sets `overflowed`.
typedef struct {
  CacheAddress at;
  CacheAddress limit;
  bool overflowed;
} Emitter;

typedef struct {
  int64_t displacement;  // with `relative`, the address itself
  uint8_t base, index;   // Register
  uint8_t scale_log2;
  bool gs;
  bool relative;  // to RIP
} Memory;

static inline Memory at(Register base, int32_t displacement) {
  return (Memory){.base = base, .index = NO_REGISTER, .displacement = displacement};
}
static inline Memory at_indexed(Register base, Register index, int scale_log2, int32_t displacement) {
  return (Memory){.base = base, .index = index, .scale_log2 = (uint8_t)scale_log2, .displacement = displacement};
}
static inline Memory at_gs(size_t offset) {
  return (Memory){.base = NO_REGISTER, .index = NO_REGISTER, .displacement = (int64_t)offset, .gs = true};
}
static inline Memory at_gs_array(size_t offset, Register index) {
  return (Memory){.base = NO_REGISTER, .index = index, .scale_log2 = 3, .displacement = (int64_t)offset, .gs = true};
}
static inline Memory in_gs(Memory memory) {
  memory.gs = true;
  return memory;
}
static inline Memory at_relative(uint64_t address) {
  return (Memory){.base = NO_REGISTER, .index = NO_REGISTER, .displacement = (int64_t)address, .relative = true};
}

// In the order of their encoding, so that `condition ^ 1` is the opposite.
typedef enum {
  IF_OVERFLOW,
  IF_NO_OVERFLOW,
  IF_BELOW,
  IF_ABOVE_OR_EQUAL,
  IF_EQUAL,
  IF_NOT_EQUAL,
  IF_BELOW_OR_EQUAL,
  IF_ABOVE,
  IF_SIGN,
  IF_NO_SIGN,
  IF_PARITY,
  IF_NO_PARITY,
  IF_LESS,
  IF_GREATER_OR_EQUAL,
  IF_LESS_OR_EQUAL,
  IF_GREATER,
  ALWAYS,
} Condition;

typedef enum { ADD = 0, OR = 1, AND = 4, SUB = 5, XOR = 6, CMP = 7 } Operation;

static inline bool fits_int32(uint64_t value) { return (int64_t)value == (int32_t)value; }

// Whether a RIP-relative operand written here could name the address.
static inline bool emit_reaches(const Emitter *e, uint64_t address) {
  return address - (uint64_t)e->at + 0x7fff0000u < 2 * (uint64_t)0x7fff0000u;
}

void emit_bytes(Emitter *e, const void *bytes, size_t size);
void emit_nops(Emitter *e, size_t size);

void emit_load(Emitter *e, Register to, Memory from);
void emit_load_32(Emitter *e, Register to, Memory from);
// `size` is 1, 2, 4 or 8. The rest of the register is zeroed.
void emit_load_part(Emitter *e, Register to, Memory from, int size);
void emit_store(Emitter *e, Memory to, Register from);
void emit_store_32(Emitter *e, Memory to, Register from);
void emit_store_16(Emitter *e, Memory to, Register from);
void emit_store_constant(Emitter *e, Memory to, int32_t value);
void emit_store_constant_32(Emitter *e, Memory to, uint32_t value);
void emit_move(Emitter *e, Register to, Register from);
void emit_move_32(Emitter *e, Register to, Register from);
// The shortest form that leaves the flags alone.
void emit_move_constant(Emitter *e, Register to, uint64_t value);
// Always ends with the eight bytes of the value.
void emit_move_constant_64(Emitter *e, Register to, uint64_t value);
void emit_move_constant_8(Emitter *e, Register to, uint8_t value);  // the low byte
void emit_zero_extend_8(Emitter *e, Register to, Register from);
void emit_zero_extend_16(Emitter *e, Register to, Register from);
void emit_lea(Emitter *e, Register to, Memory address);
void emit_lea_32(Emitter *e, Register to, Memory address);
// Always ends with the four bytes of the displacement.
void emit_lea_wide(Emitter *e, Register to, Register base, int32_t displacement);
void emit_rorx_32(Emitter *e, Register to, Register from, uint8_t bits);
void emit_swap_bytes_32(Emitter *e, Register value);
void emit_crc_32(Emitter *e, Register sum, Register value);
void emit_not(Emitter *e, Register value);
void emit_push(Emitter *e, Register from);
void emit_push_constant(Emitter *e, int32_t value);
void emit_pop(Emitter *e, Register to);
void emit_rdpkru(Emitter *e);
void emit_wrpkru(Emitter *e);
void emit_wrgsbase(Emitter *e, Register from);
void emit_set(Emitter *e, Condition condition, Register to);  // the low byte

// These write the flags.
void emit_inc(Emitter *e, Memory counter);
void emit_atomic_inc(Emitter *e, Memory counter);
void emit_operate_load(Emitter *e, Operation operation, Register to, Memory from);
void emit_compare_32(Emitter *e, Memory left, Register right);
void emit_compare_constant(Emitter *e, Register left, int32_t right);
void emit_mask_32(Emitter *e, Register value, Memory mask);
// `size` is 1, 4 or 8.
void emit_operate_memory(Emitter *e, Operation operation, Memory to, int size, int32_t value);
void emit_test_memory_32(Emitter *e, Memory value, uint32_t mask);

// Keep the arithmetic flags in AX, and bring them back from there.
void emit_save_flags(Emitter *e);
void emit_restore_flags(Emitter *e);

// These return the address of their 32-bit displacement, for patch_branch. A null target is to be patched.
CacheAddress emit_branch(Emitter *e, Condition condition, CacheAddress target);
CacheAddress emit_call(Emitter *e, CacheAddress target);
// Pads so that a displacement `distance` bytes on can be patched while other threads run it.
void emit_align_patch(Emitter *e, size_t distance);
static inline size_t branch_opcode_size(Condition condition) { return condition == ALWAYS ? 1 : 2; }
void patch_branch(CacheAddress displacement, CacheAddress target);

// These return the address of their 8-bit displacement, for emit_label.
CacheAddress emit_short_branch(Emitter *e, Condition condition);
CacheAddress emit_jrcxz(Emitter *e);
CacheAddress emit_loop(Emitter *e);
// A copy of a jrcxz or loop instruction.
CacheAddress emit_count_branch(Emitter *e, const uint8_t *bytes, const Instruction *instruction);
// Points a short branch here.
void emit_label(Emitter *e, CacheAddress displacement);
void patch_short_branch(CacheAddress displacement, CacheAddress target);

// Jumps to the target if rcx is 0, with no taken branch otherwise.
void emit_jump_if_rcx_zero(Emitter *e, CacheAddress target);
// Falls through if rcx is 1, and else jumps to the target. Returns the address of an aligned 32-bit displacement.
CacheAddress emit_loop_far(Emitter *e, CacheAddress target);

void emit_jump_memory(Emitter *e, Memory target);
void emit_jump_register(Emitter *e, Register target);
void emit_call_memory(Emitter *e, Memory target);
void emit_return(Emitter *e);

// The condition of a jcc or cmovcc.
static inline Condition condition_of(const uint8_t *bytes, const Instruction *instruction) {
  const uint8_t *opcode = bytes + instruction->prefix_length;
  return (Condition)(opcode[*opcode == 0x0f] & 15);
}
