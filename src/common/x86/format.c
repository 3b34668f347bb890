// Disassembly by Zydis's formatter.
#include "x86/format.h"

#include "x86/zydis.h"

static void set_up_formatter(ZydisFormatter *formatter) {
  ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                            (ZyanUPointer)ZYDIS_PADDING_DISABLED);
  ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING, (ZyanUPointer)ZYDIS_PADDING_DISABLED);
  ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, (ZyanUPointer)ZYDIS_PADDING_DISABLED);
}

size_t format_instruction(const uint8_t *bytes, size_t size, uint64_t address, InstructionText *result) {
  ZydisDecoder decoder = zydis_decoder();
  ZydisFormatter formatter;
  set_up_formatter(&formatter);

  ZydisDecodedInstruction full;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &full, operands)) &&
      ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &full, operands, full.operand_count_visible,
                                                   result->text, sizeof result->text, address, NULL)))
    return full.length;
  *result = (InstructionText){"(bad)"};
  return 1;
}
