// The decoder is asked, with one instruction of each extension, so this holds for whichever Zydis is loaded.
#include "x86/features.h"

#include "base/memory.h"
#include "x86/zydis.h"

enum { EAX, EBX, ECX, EDX, EVERY_REGISTER };
enum { MORE_FEATURES = 7, XSAVE = 0xd, TILES = 0x1e, AVX10 = 0x24, APX = 0x29 };

#define BIT(n) (1U << (n))
#define ANY_SUBLEAF UINT32_MAX

// The words in which new extensions appear, and their bits that are always safe: Zydis 4.0 knows their instructions, or
// a program has no use for any. A bit that had no meaning when this was written is not among them. AVX10 is hidden
// whole, since its first version is also announced as AVX-512.
static const struct {
  uint32_t leaf, subleaf, reg, safe;
} WORDS[] = {
    // AVX-VNNI and AVX512-BF16; fast strings; and the kernel's own
    {MORE_FEATURES, 1, EAX,
     BIT(4) | BIT(5) | BIT(10) | BIT(11) | BIT(12) | BIT(6) | BIT(8) | BIT(17) | BIT(18) | BIT(19) | BIT(20) | BIT(22) |
         BIT(26) | BIT(27) | BIT(30)},
    {MORE_FEATURES, 1, EBX, BIT(0) | BIT(1) | BIT(3)},
    {MORE_FEATURES, 1, ECX, BIT(0) | BIT(1) | BIT(5)},
    {MORE_FEATURES, 1, EDX, BIT(14) | BIT(17) | BIT(18) | BIT(23)},  // PREFETCHI is a NOP where it is not known
    {XSAVE, 0, EAX, KNOWN_VECTOR_FEATURES},
    {TILES, 1, EAX, BIT(0) | BIT(1)},  // INT8 and BF16
    {AVX10, ANY_SUBLEAF, EVERY_REGISTER, 0},
    {APX, ANY_SUBLEAF, EVERY_REGISTER, 0},
    {0x80000021, ANY_SUBLEAF, EAX, ~BIT(23)},  // all but AVX512-BMM
};

#define SAMPLE(bytes) bytes, sizeof(bytes) - 1

static const struct {
  uint32_t leaf, reg, bit;  // of subleaf 1
  const char *bytes;
  size_t size;
} EXTENSIONS[] = {
    {MORE_FEATURES, EAX, 0, SAMPLE("\xc4\xe2\x7f\xcc\xc0")},   // vsha512msg1
    {MORE_FEATURES, EAX, 1, SAMPLE("\xc4\xe2\x78\xda\xc0")},   // vsm3msg1
    {MORE_FEATURES, EAX, 2, SAMPLE("\xc4\xe2\x7a\xda\xc0")},   // vsm4key4
    {MORE_FEATURES, EAX, 3, SAMPLE("\x0f\x38\xfc\x00")},       // aadd
    {MORE_FEATURES, EAX, 7, SAMPLE("\xc4\xe2\x79\xe0\x00")},   // cmpoxadd
    {MORE_FEATURES, EAX, 21, SAMPLE("\xc4\xe2\x6b\x5c\xc1")},  // tdpfp16ps
    {MORE_FEATURES, EAX, 23, SAMPLE("\xc4\xe2\xf9\xb4\xc0")},  // vpmadd52luq, of AVX-IFMA
    {MORE_FEATURES, EDX, 4, SAMPLE("\xc4\xe2\x7b\x50\xc0")},   // vpdpbssd
    {MORE_FEATURES, EDX, 5, SAMPLE("\xc4\xe2\x7a\x72\xc0")},   // vcvtneps2bf16, of AVX-NE-CONVERT
    {MORE_FEATURES, EDX, 8, SAMPLE("\xc4\xe2\x69\x6c\xc1")},   // tcmmimfp16ps
    {MORE_FEATURES, EDX, 10, SAMPLE("\xc4\xe2\x7a\xd2\xc0")},  // vpdpwsud
    {TILES, EAX, 2, SAMPLE("\xc4\xe2\x69\x6c\xc1")},           // tcmmimfp16ps
    {TILES, EAX, 3, SAMPLE("\xc4\xe2\x6b\x5c\xc1")},           // tdpfp16ps
};

// Those of the announced extensions in one word that the decoder knows.
static uint32_t decodable_bits(uint32_t leaf, uint32_t reg, uint32_t announced) {
  ZydisDecoder decoder = zydis_decoder();
  ZydisDecodedInstruction full;
  uint32_t bits = 0;
  for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++)
    if (EXTENSIONS[i].leaf == leaf && EXTENSIONS[i].reg == reg && (announced & BIT(EXTENSIONS[i].bit)) &&
        ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, EXTENSIONS[i].bytes, EXTENSIONS[i].size, &full)))
      bits |= BIT(EXTENSIONS[i].bit);
  return bits;
}

Cpuid features_keep_known(uint32_t leaf, uint32_t subleaf, Cpuid answer) {
  uint32_t *const words[] = {&answer.eax, &answer.ebx, &answer.ecx, &answer.edx};
  for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
    if (WORDS[i].leaf != leaf || (WORDS[i].subleaf != subleaf && WORDS[i].subleaf != ANY_SUBLEAF)) continue;
    if (WORDS[i].reg == EVERY_REGISTER) return (Cpuid){0};
    uint32_t *word = words[WORDS[i].reg];
    *word &= WORDS[i].safe | decodable_bits(leaf, WORDS[i].reg, *word);
  }
  return answer;
}
