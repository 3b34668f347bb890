// Decodes with Zydis once per shape: an instruction's bytes up to its ModRM. What the SIB byte, the displacement and
// the immediate add is filled in for each use.
#include "x86/decode.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "x86/effects.h"
#include "x86/zydis.h"

enum { INDEX_BITS = 14, MAX_SHAPES = 3 << (INDEX_BITS - 2), MAX_KEY_BYTES = 7 };
typedef enum { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A, MAP_VECTOR, MAP_UNCACHED } OpcodeMap;
typedef enum { MODRM_UNKNOWN, MODRM_ABSENT, MODRM_PRESENT } ModrmUse;

typedef struct {
  uint64_t key;
  Instruction instruction;  // as if its SIB byte, if any, called for no displacement
  uint8_t has_sib;
  uint8_t first_base, first_index;  // the registers that a SIB field of 0 names
  uint8_t single_use;               // a gather's SIB byte decides whether it is valid
  uint8_t relative_offset;
  uint8_t relative_size;
} Shape;

struct Decoder {
  ZydisDecoder zydis;
  bool is_plain[MAP_0F + 1][256];  // the bytes that are opcodes whatever follows them
  uint8_t modrm_use[MAP_UNCACHED][256];
  size_t shape_count;
  uint16_t index[1 << INDEX_BITS];  // by the hash of a key, with linear probing; one more than its shape's
  Shape shapes[MAX_SHAPES];
};

typedef struct {
  OpcodeMap map;
  size_t offset;
} Opcode;

static bool is_prefix(uint8_t byte) {
  return (byte & 0xf0) == 0x40 || (byte & 0xfc) == 0x64 || (byte & 0xe7) == 0x26 || byte == 0xf0 ||
         (byte & 0xfe) == 0xf2;
}

Decoder *decoder_new(void) {
  Decoder *decoder = memory_zeroed(1, sizeof *decoder);
  decoder->zydis = zydis_decoder();
  for (unsigned byte = 0; byte < 256; byte++) {
    decoder->is_plain[MAP_ONE_BYTE][byte] =
        !is_prefix(byte) && byte != 0xc4 && byte != 0xc5 && byte != 0x62 && byte != 0x8f;
    decoder->is_plain[MAP_0F][byte] = byte != 0x38 && byte != 0x3a && byte != 0x0f;
  }
  return decoder;
}

void decoder_free(Decoder *decoder) { free(decoder); }

static Opcode find_any_opcode(const uint8_t *bytes) {
  size_t at = 0;
  while (at < MAX_INSTRUCTION_BYTES - 2 && is_prefix(bytes[at])) at++;
  uint8_t second = bytes[at + 1];
  switch (bytes[at]) {
    case 0x0f:
      if (second == 0x38 || second == 0x3a) return (Opcode){second == 0x38 ? MAP_0F38 : MAP_0F3A, at + 2};
      return (Opcode){second == 0x0f ? MAP_UNCACHED : MAP_0F, at + 1};  // 3DNow! ends with its opcode
    case 0xc5:
      return (Opcode){MAP_0F, at + 2};
    case 0xc4:
      return (Opcode){(second & 0x1f) == 1 ? MAP_0F : MAP_VECTOR, at + 3};
    case 0x62:
      return (Opcode){MAP_VECTOR, at + 4};
    case 0x8f:
      return (Opcode){second & 0x38 ? MAP_UNCACHED : MAP_ONE_BYTE, at};  // XOP
    default:
      return (Opcode){MAP_ONE_BYTE, at};
  }
}

// Needs MAX_INSTRUCTION_BYTES readable. Most instructions have at most REX and 0x0f before their opcode, and take no
// branch here: which of those they have cannot be predicted.
static Opcode find_opcode(const Decoder *decoder, const uint8_t *bytes) {
  size_t rex = (bytes[0] & 0xf0) == 0x40, escape = bytes[rex] == 0x0f;
  Opcode opcode = {escape ? MAP_0F : MAP_ONE_BYTE, rex + escape};
  return decoder->is_plain[opcode.map][bytes[opcode.offset]] ? opcode : find_any_opcode(bytes);
}

static bool sib_adds_displacement(const uint8_t *modrm) { return (modrm[0] < 0x40) & ((modrm[1] & 7) == RBP); }

// The vector prefixes of three bytes and more all hold B and X, inverted, in their second byte.
static void learn_sib_extensions(const ZydisDecodedInstruction *full, const uint8_t *after_prefixes, Shape *shape) {
  bool has_rex = full->attributes & ZYDIS_ATTRIB_HAS_REX;
  bool base = has_rex && full->raw.rex.B, index = has_rex && full->raw.rex.X;
  bool is_vector = full->attributes & (ZYDIS_ATTRIB_HAS_XOP | ZYDIS_ATTRIB_HAS_VEX | ZYDIS_ATTRIB_HAS_EVEX);
  if (is_vector && after_prefixes[0] != 0xc5) base = !(after_prefixes[1] & 0x20), index = !(after_prefixes[1] & 0x40);
  shape->first_base = base ? R8 : RAX;
  shape->first_index = index ? R8 : RAX;
}

static DecodeResult learn(Decoder *decoder, const uint8_t *bytes, size_t size, Shape *shape) {
  ZydisDecodedInstruction full;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  ZyanStatus status = ZydisDecoderDecodeFull(&decoder->zydis, bytes, size, &full, operands);
  if (!ZYAN_SUCCESS(status)) return status == ZYDIS_STATUS_NO_MORE_DATA ? DECODE_TRUNCATED : DECODE_INVALID;
  if (zydis_is_refused(&full)) return DECODE_INVALID;

  *shape = (Shape){.instruction = effects_of(&full, operands), .has_sib = !!(full.attributes & ZYDIS_ATTRIB_HAS_SIB)};
  Instruction *instruction = &shape->instruction;
  shape->single_use = full.meta.category == ZYDIS_CATEGORY_GATHER || full.meta.category == ZYDIS_CATEGORY_AVX2GATHER;
  while (is_prefix(bytes[instruction->prefix_length])) instruction->prefix_length++;
  learn_sib_extensions(&full, bytes + instruction->prefix_length, shape);
  if (shape->has_sib && sib_adds_displacement(bytes + instruction->modrm_offset)) instruction->length -= 4;
  if (instruction->traits & TRAIT_RIP_RELATIVE) {
    shape->relative_offset = full.raw.disp.offset;
    shape->relative_size = 4;
  } else if (full.raw.imm[0].is_relative) {
    shape->relative_offset = full.raw.imm[0].offset;
    shape->relative_size = full.raw.imm[0].size / 8;
  }
  return DECODE_OK;
}

// Reads the SIB byte and four bytes of displacement whether they are there or not, to spare branches.
static void complete(const Shape *shape, const uint8_t *bytes, Instruction *instruction) {
  *instruction = shape->instruction;
  const uint8_t *modrm = bytes + shape->has_sib * shape->instruction.modrm_offset;
  uint16_t registers = (uint16_t)(shape->has_sib << (shape->first_base + (modrm[1] & 7)) |
                                  shape->has_sib << (shape->first_index + (modrm[1] >> 3 & 7)));
  instruction->reads = shape->instruction.reads | (shape->instruction.traits & TRAIT_NOP ? 0 : registers);
  instruction->touches = shape->instruction.touches | registers;
  instruction->length = (uint8_t)(shape->instruction.length + 4 * (shape->has_sib & sib_adds_displacement(modrm)));
  if (shape->instruction.flow == FLOW_TRAP && bytes[instruction->prefix_length] == 0xcd &&
      bytes[instruction->length - 1] == 0x80)
    instruction->flow = FLOW_SYSCALL_32;
  int32_t word;
  memcpy(&word, bytes + shape->relative_offset, sizeof word);
  int unused_bits = -8 * shape->relative_size & 31;
  instruction->relative = ((int32_t)((uint32_t)word << unused_bits) >> unused_bits) & -(shape->relative_size != 0);
}

static DecodeResult decode_uncached(Decoder *decoder, const uint8_t *bytes, size_t size, Instruction *instruction) {
  Shape shape;
  DecodeResult result = learn(decoder, bytes, size, &shape);
  uint8_t padded[2 * MAX_INSTRUCTION_BYTES] = {0};
  memcpy(padded, bytes, size);
  if (result == DECODE_OK) complete(&shape, padded, instruction);
  return result;
}

static uint16_t *probe(Decoder *decoder, uint64_t key) {
  for (size_t i = ((key ^ key >> 32) * 0x9e3779b97f4a7c15u) >> (64 - INDEX_BITS);; i++) {
    uint16_t *slot = &decoder->index[i % COUNT_OF(decoder->index)];
    if (!*slot || decoder->shapes[*slot - 1].key == key) return slot;
  }
}

// Needs MAX_INSTRUCTION_BYTES readable.
static DecodeResult decode_cached(Decoder *decoder, const uint8_t *bytes, Instruction *instruction) {
  Opcode opcode = find_opcode(decoder, bytes);
  if (opcode.map == MAP_UNCACHED || opcode.offset + 2 > MAX_KEY_BYTES)
    return decode_uncached(decoder, bytes, MAX_INSTRUCTION_BYTES, instruction);

  uint8_t *modrm_use = &decoder->modrm_use[opcode.map][bytes[opcode.offset]];
  if (*modrm_use == MODRM_UNKNOWN) {
    DecodeResult result = decode_uncached(decoder, bytes, MAX_INSTRUCTION_BYTES, instruction);
    if (result == DECODE_OK) *modrm_use = instruction->modrm_offset ? MODRM_PRESENT : MODRM_ABSENT;
    return result;
  }

  uint64_t key;
  uint64_t key_bytes = opcode.offset + 1 + (*modrm_use == MODRM_PRESENT);
  memcpy(&key, bytes, sizeof key);
  key = key << (64 - 8 * key_bytes) | key_bytes;
  if (decoder->shape_count == MAX_SHAPES) {
    decoder->shape_count = 0;
    memset(decoder->index, 0, sizeof decoder->index);
  }
  uint16_t *slot = probe(decoder, key);
  Shape *shape = &decoder->shapes[*slot ? *slot - 1U : decoder->shape_count];
  if (!*slot) {
    DecodeResult result = learn(decoder, bytes, MAX_INSTRUCTION_BYTES, shape);
    if (result != DECODE_OK) return result;
    shape->key = key;
    if (!shape->single_use) *slot = (uint16_t)++decoder->shape_count;
  }
  complete(shape, bytes, instruction);
  return instruction->length <= MAX_INSTRUCTION_BYTES ? DECODE_OK : DECODE_INVALID;
}

DecodeResult decode(Decoder *decoder, const uint8_t *bytes, size_t size, Instruction *instruction) {
  if (size >= MAX_INSTRUCTION_BYTES) return decode_cached(decoder, bytes, instruction);
  if (size == 0) return DECODE_TRUNCATED;
  uint8_t padded[MAX_INSTRUCTION_BYTES] = {0};
  memcpy(padded, bytes, size);
  if (decode_cached(decoder, padded, instruction) == DECODE_OK && instruction->length <= size) return DECODE_OK;
  return decode_uncached(decoder, bytes, size, instruction);
}

bool decode_is_too_long(Decoder *decoder, const uint8_t bytes[MAX_INSTRUCTION_BYTES]) {
  uint8_t longer[2 * MAX_INSTRUCTION_BYTES] = {0};
  memcpy(longer, bytes, MAX_INSTRUCTION_BYTES);
  ZydisDecodedInstruction full;
  return ZydisDecoderDecodeInstruction(&decoder->zydis, NULL, longer, sizeof longer, &full) ==
         ZYDIS_STATUS_INSTRUCTION_TOO_LONG;
}
