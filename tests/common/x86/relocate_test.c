// A relocated instruction is, to Zydis, the same instruction on the same memory. This covers AVX-512 on any host.
#include "x86/relocate.h"

#include <Zydis/Zydis.h>

#include "unit.h"

enum { ROUNDS = 300000, RIP_RELATIVE_MODRM = 5 };

typedef struct {
  ZydisDecodedInstruction full;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

static uint8_t cache[64];

static Decoded decoded(const uint8_t *bytes, size_t size) {
  ZydisDecoder zydis;
  Decoded result;
  ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecoderEnableMode(&zydis, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
  assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, bytes, size, &result.full, result.operands)));
  assert_int_equal(result.full.length, size);
  return result;
}

// Random bytes behind a legacy, VEX or EVEX opcode, with a RIP-relative ModRM.
static void make_bytes(uint8_t *bytes, uint64_t *seed) {
  for (size_t i = 0; i < MAX_INSTRUCTION_BYTES; i++) bytes[i] = (uint8_t)random_next(seed);
  size_t opcode = 0;
  switch (random_below(seed, 6)) {
    case 0:
      bytes[0] = 0x40 | (bytes[0] & 15);
      opcode = 1;
      break;
    case 1:
      bytes[opcode++] = 0x66;
      bytes[opcode++] = 0x0f;
      break;
    case 2:
      bytes[0] = 0xc5;
      opcode = 2;
      break;
    case 3:
      bytes[0] = 0xc4;
      bytes[1] = (uint8_t)((bytes[1] & 0xe0) | (1 + bytes[1] % 3));
      opcode = 3;
      break;
    default:
      bytes[0] = 0x62;
      bytes[1] = (uint8_t)((bytes[1] & 0xf0) | (1 + bytes[1] % 3));
      bytes[2] |= 4;
      opcode = 4;
  }
  bytes[opcode + 1] = (bytes[opcode + 1] & 0x38) | RIP_RELATIVE_MODRM;
}

// Returns the copy's memory operand.
static const ZydisDecodedOperand *same_but_for_memory(const Decoded *original, const Decoded *copy) {
  const ZydisDecodedOperand *memory = NULL;
  assert_int_equal(copy->full.mnemonic, original->full.mnemonic);
  assert_int_equal(copy->full.operand_count, original->full.operand_count);
  assert_memory_equal(&copy->full.avx, &original->full.avx, sizeof copy->full.avx);
  for (int i = 0; i < copy->full.operand_count; i++) {
    const ZydisDecodedOperand *before = &original->operands[i], *after = &copy->operands[i];
    assert_int_equal(after->size, before->size);
    if (before->type == ZYDIS_OPERAND_TYPE_MEMORY && before->mem.base == ZYDIS_REGISTER_RIP) memory = after;
    if (before->type == ZYDIS_OPERAND_TYPE_REGISTER) assert_int_equal(after->reg.value, before->reg.value);
    if (before->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) assert_int_equal(after->imm.value.u, before->imm.value.u);
  }
  assert_non_null(memory);
  return memory;
}

// Returns whether the operand was within reach.
static bool check_relocation(Located source) {
  Emitter e = {cache, cache + sizeof cache, false};
  bool near = relocate_near(&e, source);
  Register base = near ? NO_REGISTER : relocate_spare_register(source, 0);
  if (!near) relocate_through(&e, source, base);
  Decoded original = decoded(source.bytes, source.instruction->length), copy = decoded(cache, (size_t)(e.at - cache));
  const ZydisDecodedOperand *memory = same_but_for_memory(&original, &copy);
  assert_int_equal(memory->mem.index, ZYDIS_REGISTER_NONE);
  if (near) {
    ZyanU64 address;
    assert_true(ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&copy.full, memory, (uint64_t)cache, &address)));
    assert_int_equal(address, source.address + original.full.length + (uint64_t)original.full.raw.disp.value);
    return true;
  }
  assert_int_equal(memory->mem.base, ZYDIS_REGISTER_RAX + base);
  assert_int_equal(memory->mem.disp.value, 0);
  for (const ZydisDecodedOperand *other = original.operands; other < original.operands + original.full.operand_count;
       other++)
    if (other->type == ZYDIS_OPERAND_TYPE_REGISTER)
      assert_int_not_equal(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, other->reg.value),
                           memory->mem.base);
  return false;
}

static void operands_keep_their_meaning(void **state) {
  (void)state;
  Decoder *decoder = decoder_new();
  uint64_t seed = 1;
  size_t evex = 0, absolute = 0;
  for (int round = 0; round < ROUNDS; round++) {
    uint8_t bytes[MAX_INSTRUCTION_BYTES];
    Instruction instruction;
    make_bytes(bytes, &seed);
    if (decode(decoder, bytes, sizeof bytes, &instruction) != DECODE_OK) continue;
    if ((instruction.traits & (TRAIT_RIP_RELATIVE | TRAIT_ADDRESS_32)) != TRAIT_RIP_RELATIVE) continue;
    uint64_t back = -(uint64_t)(int64_t)instruction.relative;  // so that the operand is where each case wants it
    assert_true(check_relocation((Located){&instruction, bytes, (uint64_t)cache + 0x12345 + back}));
    absolute += check_relocation((Located){&instruction, bytes, 0x400000 + back});
    assert_false(check_relocation((Located){&instruction, bytes, 0x123400000000 + back}));
    evex += bytes[0] == 0x62;
  }
  assert_in_range(evex, 500, ROUNDS);
  assert_in_range(absolute, 10000, ROUNDS);
  decoder_free(decoder);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(operands_keep_their_meaning)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
