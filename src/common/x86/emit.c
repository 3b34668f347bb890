// Encodes the few instruction forms that census inserts. Zydis's encoder would cost more than the rest of translation.
#include "x86/emit.h"

#include <assert.h>
#include <string.h>

enum { REX = 0x40, REX_W = 0x48, GS_PREFIX = 0x65, ADDRESS_32_PREFIX = 0x67, MAX_EMITTED = 16 };
enum { NARROW = 0, WIDE = REX_W, BYTE_REGISTER = REX };

static void begin(Emitter *e) {
  if (e->at + MAX_EMITTED <= e->limit) return;
  e->overflowed = true;
  e->at = e->limit - MAX_EMITTED;
}

static void put(Emitter *e, unsigned byte) { *e->at++ = (uint8_t)byte; }

static CacheAddress put_32(Emitter *e, uint32_t value) {
  memcpy(e->at, &value, 4);
  e->at += 4;
  return e->at - 4;
}

static unsigned high_bit(unsigned reg) { return reg >> 3 & 1; }

// `opcode` is one byte, or 0x0f and one more.
static void put_opcode(Emitter *e, unsigned rex, unsigned opcode) {
  if (rex) put(e, REX | rex);
  if (opcode > 0xff) put(e, opcode >> 8);
  put(e, opcode);
}

static void with_registers(Emitter *e, unsigned rex, unsigned opcode, unsigned reg, unsigned rm) {
  begin(e);
  put_opcode(e, rex | high_bit(reg) << 2 | high_bit(rm), opcode);
  put(e, 0xc0 | (reg & 7) << 3 | (rm & 7));
}

// Writes through a pointer of its own: each store through e->at would have to assume that it changed e->at.
static void with_memory(Emitter *e, unsigned rex, unsigned opcode, unsigned reg, Memory m, int immediate_size) {
  begin(e);
  CacheAddress next = e->at;
  if (m.gs) *next++ = GS_PREFIX;
  // An offset from GS is written relative to EIP, in as many bytes as an absolute address takes. Zen 5 then forwards a
  // store to a load in one cycle instead of seven.
  if (m.gs && m.base == NO_REGISTER && m.index == NO_REGISTER) {
    *next++ = ADDRESS_32_PREFIX;
    m.relative = true;
  }
  rex |= high_bit(reg) << 2 | high_bit(m.index) << 1 | high_bit(m.base);
  if (rex) *next++ = (uint8_t)(REX | rex);
  if (opcode > 0xff) *next++ = (uint8_t)(opcode >> 8);
  *next++ = (uint8_t)opcode;
  bool has_base = m.base != NO_REGISTER;
  unsigned base = has_base ? m.base & 7 : RBP, mod = 0;
  if (has_base && (m.displacement || base == RBP)) mod = m.displacement == (int8_t)m.displacement ? 1 : 2;
  bool has_sib = !m.relative && (!has_base || m.index != NO_REGISTER || base == RSP);
  *next++ = (uint8_t)(mod << 6 | (reg & 7) << 3 | (has_sib ? RSP : base));
  if (has_sib) *next++ = (uint8_t)(m.scale_log2 << 6 | (m.index == NO_REGISTER ? RSP : m.index & 7) << 3 | base);
  uint32_t displacement = (uint32_t)(m.displacement - (m.relative ? (int64_t)(next + 4 + immediate_size) : 0));
  memcpy(next, &displacement, sizeof displacement);
  e->at = next + (mod == 1 ? 1 : mod == 2 || !has_base ? 4 : 0);
}

static void with_register_in_opcode(Emitter *e, unsigned rex, unsigned opcode, Register reg) {
  begin(e);
  put_opcode(e, rex | high_bit(reg), opcode + (reg & 7));
}

void emit_bytes(Emitter *e, const void *bytes, size_t size) {
  if (e->at + size + MAX_EMITTED > e->limit) {
    e->overflowed = true;
    return;
  }
  memcpy(e->at, bytes, size);
  e->at += size;
}

void emit_nops(Emitter *e, size_t size) {
  static const char *const NOPS[] = {"",
                                     "\x90",
                                     "\x66\x90",
                                     "\x0f\x1f\x00",
                                     "\x0f\x1f\x40\x00",
                                     "\x0f\x1f\x44\x00\x00",
                                     "\x66\x0f\x1f\x44\x00\x00",
                                     "\x0f\x1f\x80\x00\x00\x00\x00",
                                     "\x0f\x1f\x84\x00\x00\x00\x00\x00",
                                     "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
                                     "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"};
  for (size_t part; size; size -= part) {
    part = size < 10 ? size : 10;
    emit_bytes(e, NOPS[part], part);
  }
}

void emit_load(Emitter *e, Register to, Memory from) { with_memory(e, WIDE, 0x8b, to, from, 0); }
void emit_load_32(Emitter *e, Register to, Memory from) { with_memory(e, NARROW, 0x8b, to, from, 0); }
void emit_store(Emitter *e, Memory to, Register from) { with_memory(e, WIDE, 0x89, from, to, 0); }
void emit_store_32(Emitter *e, Memory to, Register from) { with_memory(e, NARROW, 0x89, from, to, 0); }

void emit_store_16(Emitter *e, Memory to, Register from) {
  emit_bytes(e, "\x66", 1);
  emit_store_32(e, to, from);
}

void emit_load_part(Emitter *e, Register to, Memory from, int size) {
  with_memory(e, size == 8 ? WIDE : NARROW, size == 1 ? 0x0fb6 : size == 2 ? 0x0fb7 : 0x8b, to, from, 0);
}

void emit_store_constant(Emitter *e, Memory to, int32_t value) {
  with_memory(e, WIDE, 0xc7, 0, to, 4);
  put_32(e, (uint32_t)value);
}

void emit_store_constant_32(Emitter *e, Memory to, uint32_t value) {
  with_memory(e, NARROW, 0xc7, 0, to, 4);
  put_32(e, value);
}

void emit_move(Emitter *e, Register to, Register from) { with_registers(e, WIDE, 0x8b, to, from); }
void emit_move_32(Emitter *e, Register to, Register from) { with_registers(e, NARROW, 0x8b, to, from); }

void emit_move_constant_64(Emitter *e, Register to, uint64_t value) {
  with_register_in_opcode(e, WIDE, 0xb8, to);
  put_32(e, (uint32_t)value);
  put_32(e, (uint32_t)(value >> 32));
}

void emit_move_constant(Emitter *e, Register to, uint64_t value) {
  if (value <= UINT32_MAX) {
    with_register_in_opcode(e, NARROW, 0xb8, to);
    put_32(e, (uint32_t)value);
  } else if (emit_reaches(e, value)) {
    emit_lea(e, to, at_relative(value));
  } else {
    emit_move_constant_64(e, to, value);
  }
}

void emit_move_constant_8(Emitter *e, Register to, uint8_t value) {
  with_register_in_opcode(e, to >= RSP ? BYTE_REGISTER : NARROW, 0xb0, to);
  put(e, value);
}

void emit_zero_extend_8(Emitter *e, Register to, Register from) {
  with_registers(e, from >= RSP ? BYTE_REGISTER : NARROW, 0x0fb6, to, from);
}

void emit_zero_extend_16(Emitter *e, Register to, Register from) { with_registers(e, NARROW, 0x0fb7, to, from); }

void emit_lea(Emitter *e, Register to, Memory address) { with_memory(e, WIDE, 0x8d, to, address, 0); }
void emit_lea_32(Emitter *e, Register to, Memory address) { with_memory(e, NARROW, 0x8d, to, address, 0); }

void emit_lea_wide(Emitter *e, Register to, Register base, int32_t displacement) {
  emit_lea(e, to, at(base, INT32_MAX));
  memcpy(e->at - 4, &displacement, 4);
}

void emit_rorx_32(Emitter *e, Register to, Register from, uint8_t bits) {
  const uint8_t bytes[] = {0xc4,
                           (uint8_t)(0xe3 ^ high_bit(to) << 7 ^ high_bit(from) << 5),
                           0x7b,
                           0xf0,
                           (uint8_t)(0xc0 | (to & 7) << 3 | (from & 7)),
                           bits};
  emit_bytes(e, bytes, sizeof bytes);
}

void emit_swap_bytes_32(Emitter *e, Register value) { with_register_in_opcode(e, NARROW, 0x0fc8, value); }

void emit_crc_32(Emitter *e, Register sum, Register value) {
  const uint8_t bytes[] = {0xf2, (uint8_t)(REX | high_bit(sum) << 2 | high_bit(value)), 0x0f, 0x38,
                           0xf1, (uint8_t)(0xc0 | (sum & 7) << 3 | (value & 7))};
  emit_bytes(e, bytes, sizeof bytes);
}

void emit_not(Emitter *e, Register value) { with_registers(e, WIDE, 0xf7, 2, value); }
void emit_push(Emitter *e, Register from) { with_register_in_opcode(e, NARROW, 0x50, from); }

void emit_push_constant(Emitter *e, int32_t value) {
  with_register_in_opcode(e, NARROW, 0x68, RAX);
  put_32(e, (uint32_t)value);
}

void emit_pop(Emitter *e, Register to) { with_register_in_opcode(e, NARROW, 0x58, to); }

void emit_rdpkru(Emitter *e) { emit_bytes(e, "\x0f\x01\xee", 3); }
void emit_wrpkru(Emitter *e) { emit_bytes(e, "\x0f\x01\xef", 3); }

void emit_wrgsbase(Emitter *e, Register from) {
  emit_bytes(e, "\xf3", 1);
  with_registers(e, WIDE, 0x0fae, 3, from);
}

void emit_set(Emitter *e, Condition condition, Register to) {
  with_registers(e, to >= RSP ? BYTE_REGISTER : NARROW, 0x0f90 + condition, 0, to);
}

void emit_inc(Emitter *e, Memory counter) { with_memory(e, WIDE, 0xff, 0, counter, 0); }

void emit_atomic_inc(Emitter *e, Memory counter) {
  emit_bytes(e, "\xf0", 1);
  emit_inc(e, counter);
}

void emit_operate_load(Emitter *e, Operation operation, Register to, Memory from) {
  with_memory(e, WIDE, operation << 3 | 3, to, from, 0);
}

void emit_compare_32(Emitter *e, Memory left, Register right) { with_memory(e, NARROW, CMP << 3 | 1, right, left, 0); }

void emit_compare_constant(Emitter *e, Register left, int32_t right) {
  with_registers(e, WIDE, 0x81, CMP, left);
  put_32(e, (uint32_t)right);
}

void emit_mask_32(Emitter *e, Register value, Memory mask) { with_memory(e, NARROW, AND << 3 | 3, value, mask, 0); }

void emit_operate_memory(Emitter *e, Operation operation, Memory to, int size, int32_t value) {
  bool small = size == 1 || value == (int8_t)value;
  with_memory(e, size == 8 ? WIDE : NARROW, size == 1 ? 0x80 : small ? 0x83 : 0x81, operation, to, small ? 1 : 4);
  if (small)
    put(e, (unsigned)value);
  else
    put_32(e, (uint32_t)value);
}

void emit_test_memory_32(Emitter *e, Memory value, uint32_t mask) {
  with_memory(e, NARROW, 0xf7, 0, value, 4);
  put_32(e, mask);
}

void emit_save_flags(Emitter *e) { emit_bytes(e, "\x9f\x0f\x90\xc0", 4); }  // lahf; seto al
void emit_restore_flags(Emitter *e) { emit_bytes(e, "\x04\x7f\x9e", 3); }   // add al, 0x7f; sahf

static CacheAddress with_target(Emitter *e, unsigned opcode, CacheAddress target) {
  begin(e);
  put_opcode(e, NARROW, opcode);
  return put_32(e, target ? (uint32_t)(target - (e->at + 4)) : 0);
}

CacheAddress emit_branch(Emitter *e, Condition condition, CacheAddress target) {
  return with_target(e, condition == ALWAYS ? 0xe9 : 0x0f80 + condition, target);
}

CacheAddress emit_call(Emitter *e, CacheAddress target) { return with_target(e, 0xe8, target); }

void emit_align_patch(Emitter *e, size_t distance) {
  size_t in_line = ((uintptr_t)e->at + distance) % CACHE_LINE;
  if (in_line > CACHE_LINE - 4) emit_nops(e, CACHE_LINE - in_line);
}

void patch_branch(CacheAddress displacement, CacheAddress target) {
  // One store, which other processors see whole if it stays within a cache line.
  __asm__ volatile("movl %1, (%0)" : : "r"(displacement), "r"((uint32_t)(target - (displacement + 4))) : "memory");
}

static CacheAddress with_short_target(Emitter *e, unsigned opcode) {
  begin(e);
  put(e, opcode);
  put(e, 0);
  return e->at - 1;
}

CacheAddress emit_short_branch(Emitter *e, Condition condition) {
  return with_short_target(e, condition == ALWAYS ? 0xeb : 0x70 + condition);
}

CacheAddress emit_jrcxz(Emitter *e) { return with_short_target(e, 0xe3); }
CacheAddress emit_loop(Emitter *e) { return with_short_target(e, 0xe2); }

CacheAddress emit_count_branch(Emitter *e, const uint8_t *bytes, const Instruction *instruction) {
  if (instruction->traits & TRAIT_ADDRESS_32) emit_bytes(e, "\x67", 1);
  return with_short_target(e, bytes[instruction->prefix_length]);
}

void patch_short_branch(CacheAddress displacement, CacheAddress target) {
  ptrdiff_t distance = target - (displacement + 1);
  assert(distance == (int8_t)distance);
  *displacement = (uint8_t)distance;
}

void emit_label(Emitter *e, CacheAddress displacement) {
  if (!e->overflowed) patch_short_branch(displacement, e->at);
}

// For a branch that has only a short form. It lands inside a NOP, whose SIB byte and displacement read as a jump.
static CacheAddress with_hidden_jump(Emitter *e, uint8_t opcode, CacheAddress target) {
  emit_bytes(e, (const uint8_t[]){opcode, 3, 0x0f, 0x1f, 0x84}, 5);
  return emit_branch(e, ALWAYS, target);
}

void emit_jump_if_rcx_zero(Emitter *e, CacheAddress target) { with_hidden_jump(e, 0xe3, target); }

CacheAddress emit_loop_far(Emitter *e, CacheAddress target) {
  emit_align_patch(e, 6);
  return with_hidden_jump(e, 0xe2, target);
}

void emit_jump_memory(Emitter *e, Memory target) { with_memory(e, NARROW, 0xff, 4, target, 0); }
void emit_jump_register(Emitter *e, Register target) { with_registers(e, NARROW, 0xff, 4, target); }
void emit_call_memory(Emitter *e, Memory target) { with_memory(e, NARROW, 0xff, 2, target, 0); }
void emit_return(Emitter *e) { emit_bytes(e, "\xc3", 1); }
