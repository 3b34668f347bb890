// The decoder against instructions whose meaning is known, and its cache against plain Zydis.
#include "x86/decode.h"

#include <Zydis/Zydis.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "unit.h"
#include "x86/effects.h"
#include "x86/zydis.h"

#define BYTES(text) text, sizeof(text) - 1
#define R(name) (1u << (name))

typedef struct {
  const char *name, *bytes;
  size_t length;
  Flow flow;
  int32_t relative;
  unsigned traits;
  RegisterSet reads;  // at least
  RegisterSet kills;
} Known;

enum {
  FAULTS = TRAIT_MAY_FAULT,
  STORES = FAULTS | TRAIT_STORES,
  RIP = TRAIT_RIP_RELATIVE,
  ALL = ALL_REGISTERS | ALL_FLAGS
};

// clang-format off
static const Known KNOWN[] = {
  {"add rax, rbx", BYTES("\x48\x01\xd8"), FLOW_NONE, 0, 0, R(RAX) | R(RBX), ALL_FLAGS},
  {"adc eax, ecx", BYTES("\x11\xc8"), FLOW_NONE, 0, 0, R(RAX) | R(RCX) | CARRY_FLAG, 0},
  {"cmp eax, ecx", BYTES("\x39\xc8"), FLOW_NONE, 0, TRAIT_COMPARES, R(RAX) | R(RCX), ALL_FLAGS},
  {"test [rax], cl", BYTES("\x84\x08"), FLOW_NONE, 0, FAULTS | TRAIT_COMPARES, R(RAX) | R(RCX), ALL_FLAGS},
  {"inc r9", BYTES("\x49\xff\xc1"), FLOW_NONE, 0, 0, R(R9), OTHER_FLAGS},
  {"cmc", BYTES("\xf5"), FLOW_NONE, 0, FAULTS, CARRY_FLAG, 0},
  {"lahf", BYTES("\x9f"), FLOW_NONE, 0, FAULTS, R(RAX) | ALL_FLAGS, 0},
  {"shl eax, cl", BYTES("\xd3\xe0"), FLOW_NONE, 0, 0, R(RAX) | R(RCX), 0},
  {"rcl eax, 1", BYTES("\xd1\xd0"), FLOW_NONE, 0, 0, R(RAX) | CARRY_FLAG, 0},
  {"adox eax, ecx", BYTES("\xf3\x0f\x38\xf6\xc1"), FLOW_NONE, 0, FAULTS, R(RAX) | R(RCX) | OTHER_FLAGS, 0},
  {"mov eax, ecx", BYTES("\x89\xc8"), FLOW_NONE, 0, 0, R(RCX), R(RAX)},
  {"mov ax, cx", BYTES("\x66\x89\xc8"), FLOW_NONE, 0, 0, R(RAX) | R(RCX), 0},
  {"mov ah, 1", BYTES("\xb4\x01"), FLOW_NONE, 0, 0, R(RAX), 0},
  {"mov r8, imm64", BYTES("\x49\xb8\1\2\3\4\5\6\7\7"), FLOW_NONE, 0, 0, 0, R(R8)},
  {"cmovz eax, ecx", BYTES("\x0f\x44\xc1"), FLOW_NONE, 0, TRAIT_CONDITIONAL_MOVE, R(RAX) | R(RCX) | OTHER_FLAGS, 0},
  {"bsf eax, ecx", BYTES("\x0f\xbc\xc1"), FLOW_NONE, 0, 0, R(RAX) | R(RCX), 0},
  {"div rcx", BYTES("\x48\xf7\xf1"), FLOW_NONE, 0, FAULTS, R(RAX) | R(RCX) | R(RDX), 0},
  {"xlat", BYTES("\xd7"), FLOW_NONE, 0, FAULTS, R(RAX) | R(RBX), 0},
  {"mov eax, [rbx+r9*4]", BYTES("\x42\x8b\x04\x8b"), FLOW_NONE, 0, FAULTS, R(RBX) | R(R9), R(RAX)},
  {"mov eax, [rcx*4+16]", BYTES("\x8b\x04\x8d\x10\0\0\0"), FLOW_NONE, 0, FAULTS, R(RCX), R(RAX)},
  {"mov eax, gs:[rax]", BYTES("\x65\x8b\x00"), FLOW_NONE, 0, FAULTS | TRAIT_GS_OPERAND, R(RAX), R(RAX)},
  {"mov eax, [ecx]", BYTES("\x67\x8b\x01"), FLOW_NONE, 0, FAULTS | TRAIT_ADDRESS_32, R(RCX), R(RAX)},
  {"mov byte [rip-2], 1", BYTES("\xc6\x05\xfe\xff\xff\xff\x01"), FLOW_NONE, -2, STORES | RIP, 0, 0},
  {"lea rsi, [rip+5]", BYTES("\x48\x8d\x35\5\0\0\0"), FLOW_NONE, 5, TRAIT_LEA | RIP, 0, R(RSI)},
  {"mulx rax, rbx, [rip+1]", BYTES("\xc4\xe2\xe3\xf6\x05\1\0\0\0"), FLOW_NONE, 1, FAULTS | RIP, R(RDX), 0},
  {"vmovups zmm0, [rip+64]", BYTES("\x62\xf1\x7c\x48\x10\x05\x40\0\0\0"), FLOW_NONE, 64, FAULTS | RIP, 0, 0},
  {"vzeroupper", BYTES("\xc5\xf8\x77"), FLOW_NONE, 0, FAULTS, 0, 0},
  {"push rbx", BYTES("\x53"), FLOW_NONE, 0, STORES, R(RBX) | R(RSP), 0},
  {"pop rbx", BYTES("\x5b"), FLOW_NONE, 0, FAULTS, R(RSP), R(RBX)},
  {"pushfq", BYTES("\x9c"), FLOW_NONE, 0, STORES, R(RSP) | ALL_FLAGS, 0},
  {"popfq", BYTES("\x9d"), FLOW_NONE, 0, FAULTS | TRAIT_POPS_FLAGS, R(RSP), 0},
  {"mov rsp, rdi", BYTES("\x48\x89\xfc"), FLOW_NONE, 0, TRAIT_SWITCHES_STACK, R(RDI), R(RSP)},
  {"rep movsb", BYTES("\xf3\xa4"), FLOW_NONE, 0, STORES | TRAIT_REP, R(RCX) | R(RSI) | R(RDI), 0},
  {"repe cmpsb", BYTES("\xf3\xa6"), FLOW_NONE, 0, FAULTS | TRAIT_REP, R(RCX) | R(RSI) | R(RDI), 0},
  {"wrgsbase rax", BYTES("\xf3\x48\x0f\xae\xd8"), FLOW_NONE, 0, FAULTS | TRAIT_GS_STATE, R(RAX), 0},
  {"cpuid", BYTES("\x0f\xa2"), FLOW_NONE, 0, FAULTS | TRAIT_CPUID, R(RAX) | R(RCX), 0},
  {"nop [rax+rax]", BYTES("\x66\x0f\x1f\x44\0\0"), FLOW_NONE, 0, TRAIT_NOP, 0, 0},
  {"endbr64", BYTES("\xf3\x0f\x1e\xfa"), FLOW_NONE, 0, TRAIT_NOP, 0, 0},
  {"jb -128", BYTES("\x72\x80"), FLOW_BRANCH, -128, 0, CARRY_FLAG, 0},
  {"jg +256", BYTES("\x0f\x8f\0\1\0\0"), FLOW_BRANCH, 256, 0, OTHER_FLAGS, 0},
  {"jecxz +1", BYTES("\x67\xe3\x01"), FLOW_COUNT_BRANCH, 1, TRAIT_ADDRESS_32, R(RCX), 0},
  {"loope -2", BYTES("\xe1\xfe"), FLOW_COUNT_BRANCH, -2, 0, R(RCX) | OTHER_FLAGS, 0},
  {"bnd jmp +3", BYTES("\xf2\xe9\3\0\0\0"), FLOW_JUMP, 3, 0, 0, 0},
  {"padded call +9", BYTES("\x66\x66\x48\xe8\x09\0\0\0"), FLOW_CALL, 9, STORES, R(RSP), 0},
  {"notrack jmp rax", BYTES("\x3e\xff\xe0"), FLOW_INDIRECT_JUMP, 0, 0, R(RAX), 0},
  {"call [rip+8]", BYTES("\xff\x15\x08\0\0\0"), FLOW_INDIRECT_CALL, 8, STORES | RIP, R(RSP), 0},
  {"rep ret", BYTES("\xf3\xc3"), FLOW_RETURN, 0, FAULTS, R(RSP), 0},
  {"ret 8", BYTES("\xc2\x08\0"), FLOW_RETURN, 0, FAULTS, R(RSP), 0},
  {"syscall", BYTES("\x0f\x05"), FLOW_SYSCALL, 0, FAULTS, ALL, 0},
  {"int 0x80", BYTES("\xcd\x80"), FLOW_SYSCALL_32, 0, FAULTS, ALL, 0},
  {"int 3", BYTES("\xcd\x03"), FLOW_TRAP, 0, FAULTS, ALL, 0},
  {"ud2", BYTES("\x0f\x0b"), FLOW_TRAP, 0, FAULTS, ALL, 0},
  {"xbegin +4", BYTES("\xc7\xf8\4\0\0\0"), FLOW_XBEGIN, 4, FAULTS, ALL, 0},
  {"retf", BYTES("\x48\xcb"), FLOW_FAR, 0, FAULTS, ALL, 0},
  {"iretq", BYTES("\x48\xcf"), FLOW_FAR, 0, FAULTS, ALL, 0},
};
// clang-format on

static int open_decoder(void **state) {
  *state = decoder_new();
  return 0;
}

static int close_decoder(void **state) {
  decoder_free(*state);
  return 0;
}

static void known_instructions(void **state) {
  for (int pass = 0; pass < 3; pass++) {  // the first learns opcodes, the second shapes
    for (const Known *known = KNOWN; known < KNOWN + sizeof KNOWN / sizeof *KNOWN; known++) {
      Instruction got = {0};
      if (decode(*state, (const uint8_t *)known->bytes, known->length, &got) != DECODE_OK ||
          got.length != known->length || got.flow != known->flow || got.relative != known->relative ||
          got.traits != known->traits || (known->reads & ~got.reads) || got.kills != known->kills)
        fail_msg("%s: length %d, flow %d, relative %d, traits %#x, reads %#x, kills %#x", known->name, got.length,
                 got.flow, got.relative, got.traits, got.reads, got.kills);
    }
  }
}

static RegisterSet general(ZydisRegister reg) {
  ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
  return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? R(ZydisRegisterGetId(whole)) : 0;
}

// What Zydis says of exactly these bytes. The register sets and `relative` come straight from its operands.
static DecodeResult decode_plainly(const uint8_t *bytes, size_t size, Instruction *plain) {
  ZydisDecoder zydis = zydis_decoder();
  ZydisDecodedInstruction full;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  ZyanStatus status = ZydisDecoderDecodeFull(&zydis, bytes, size, &full, operands);
  if (!ZYAN_SUCCESS(status)) return status == ZYDIS_STATUS_NO_MORE_DATA ? DECODE_TRUNCATED : DECODE_INVALID;
  if (zydis_is_refused(&full)) return DECODE_INVALID;

  *plain = effects_of(&full, operands);
  if (full.mnemonic == ZYDIS_MNEMONIC_INT && operands[0].imm.value.u == 0x80) plain->flow = FLOW_SYSCALL_32;
  if (full.mnemonic == ZYDIS_MNEMONIC_NOP) return DECODE_OK;
  for (const ZydisDecodedOperand *operand = operands; operand < operands + full.operand_count; operand++) {
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
      plain->touches |= general(operand->reg.value);
      if (operand->actions != ZYDIS_OPERAND_ACTION_WRITE || operand->size < 32)
        plain->reads |= general(operand->reg.value);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
      plain->reads |= general(operand->mem.base) | general(operand->mem.index);
      plain->touches |= general(operand->mem.base) | general(operand->mem.index);
      if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP)
        plain->relative = (int32_t)operand->mem.disp.value;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
      plain->relative = (int32_t)operand->imm.value.s;
    }
  }
  return DECODE_OK;
}

static const char *disagreement(const Instruction *cached, const Instruction *plain) {
  if (cached->length != plain->length) return "length";
  if (cached->flow != plain->flow) return "flow";
  if (cached->relative != plain->relative) return "relative";
  if (cached->modrm_offset != plain->modrm_offset) return "ModRM offset";
  if (cached->traits != plain->traits) return "traits";
  if (cached->kills != plain->kills) return "kills";
  if (cached->writes != plain->writes) return "writes";
  if (plain->reads & ~cached->reads) return "reads";
  if (plain->touches & ~cached->touches) return "touches";
  return NULL;
}

// Returns the instruction's length, or 0 if there is none.
static size_t compare(Decoder *decoder, const uint8_t *bytes, size_t size) {
  Instruction cached, plain;
  DecodeResult result = decode_plainly(bytes, size, &plain);
  const char *wrong = decode(decoder, bytes, size, &cached) != result ? "result" : NULL;
  if (!wrong && result == DECODE_OK) wrong = disagreement(&cached, &plain);
  if (wrong) {
    char text[3 * MAX_INSTRUCTION_BYTES + 1] = "";
    for (size_t i = 0; i < size; i++) snprintf(text + 3 * i, 4, " %02x", bytes[i]);
    fail_msg("wrong %s for%s", wrong, text);
  }
  return result == DECODE_OK ? plain.length : 0;
}

static size_t compare_each_truncation(Decoder *decoder, const uint8_t *bytes) {
  size_t length = compare(decoder, bytes, MAX_INSTRUCTION_BYTES);
  for (size_t size = 0; size <= (length ? length : MAX_INSTRUCTION_BYTES); size++) compare(decoder, bytes, size);
  return length;
}

static void randomize(uint64_t *seed, uint8_t *bytes, size_t from) {
  for (size_t i = from; i < MAX_INSTRUCTION_BYTES; i++) bytes[i] = (uint8_t)random_next(seed);
}

// Prefixes and escapes, which uniform bytes would seldom pile up. Returns their length.
static size_t random_opening(uint64_t *seed, uint8_t *bytes) {
  static const uint8_t prefixes[] = {0x66, 0x66, 0x67, 0xf2, 0xf3, 0xf0, 0x2e, 0x64, 0x65, 0x41, 0x48, 0x4f};
  static const char *const escapes[] = {
      "",     "",         "",         "\x0f",         "\x0f",         "\x0f\x38",         "\x0f\x3a",
      "\xc5", "\xc5\xf8", "\xc4\xe1", "\xc4\xe2\x79", "\xc4\x43\x7d", "\x62\xf1\x7c\x48", "\x62\xf2\x7d\x49",
      "\x62", "\x8f"};
  size_t length = random_below(seed, 2) ? 0 : random_below(seed, random_below(seed, 8) ? 4 : 12);
  for (size_t i = 0; i < length; i++) bytes[i] = prefixes[random_below(seed, sizeof prefixes)];
  for (const char *escape = escapes[random_below(seed, sizeof escapes / sizeof *escapes)]; *escape; escape++)
    bytes[length++] = (uint8_t)*escape;
  return length;
}

static void random_bytes_agree_with_zydis(void **state) {
  uint64_t seed = 1;
  int valid = 0;
  for (int round = 0; round < 150000; round++) {
    uint8_t bytes[MAX_INSTRUCTION_BYTES];
    randomize(&seed, bytes, 0);
    size_t opening = random_opening(&seed, bytes);
    if (!compare_each_truncation(*state, bytes)) continue;
    valid++;
    for (int variation = 0; variation < 8; variation++) {  // other instructions that may share its place in the cache
      randomize(&seed, bytes, opening + 2 - variation / 7);
      compare(*state, bytes, MAX_INSTRUCTION_BYTES);
    }
  }
  assert_true(valid > 30000);
}

// Stops the iteration once it has swept the C library.
static int sweep_c_library(struct dl_phdr_info *module, size_t size, void *decoder) {
  (void)size;
  if (!strstr(module->dlpi_name, "/libc.so")) return 0;
  int instructions = 0;
  for (const Elf64_Phdr *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
    const uint8_t *code = (const uint8_t *)(module->dlpi_addr + segment->p_vaddr);
    for (size_t at = 0; at + MAX_INSTRUCTION_BYTES <= segment->p_filesz; instructions++) {
      size_t length = compare_each_truncation(decoder, code + at);
      at += length ? length : 1;
    }
  }
  return instructions;
}

static void real_code_agrees_with_zydis(void **state) {
  assert_true(dl_iterate_phdr(sweep_c_library, *state) > 100000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(known_instructions, open_decoder, close_decoder),
      cmocka_unit_test_setup_teardown(random_bytes_agree_with_zydis, open_decoder, close_decoder),
      cmocka_unit_test_setup_teardown(real_code_agrees_with_zydis, open_decoder, close_decoder),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
