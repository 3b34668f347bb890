// Classifies instructions without decoding their operands.
#include "x86/category.h"

#include "x86/zydis.h"

_Static_assert((int)ZYDIS_CATEGORY_MAX_VALUE < (int)MAX_CATEGORIES, "every category has a count");

void count_categories(const uint8_t *bytes, size_t size, uint64_t counts[MAX_CATEGORIES]) {
  ZydisDecoder decoder = zydis_decoder();
  ZydisDecodedInstruction instruction;
  for (size_t at = 0;
       at < size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes + at, size - at, &instruction));
       at += instruction.length)
    counts[instruction.meta.category]++;
}

const char *category_name(size_t category) { return ZydisCategoryGetString((ZydisInstructionCategory)category); }
