// Zydis, set up in one way for every use, and the differences between its versions 4.0 to 5.
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

// Version 5 has it. ZYDIS_VERSION holds a cast in 4.0, so the preprocessor cannot compare it.
#ifdef ZYDIS_ATTRIB_HAS_REX2
#define ZYDIS_KNOWS_APX
#endif

static inline ZydisDecoder zydis_decoder(void) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);  // NOPs wherever Linux 5.14 runs
#ifdef ZYDIS_KNOWS_APX
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_APX, ZYAN_FALSE);
#endif
  return decoder;
}

// Whether census must not run it although it decodes. census knows 16 general registers and APX has 32; its EVEX forms
// decode even with its mode off. Knights Corner's MVEX forms are invalid, or are APX, on every processor that census
// runs on.
static inline bool zydis_is_refused(const ZydisDecodedInstruction *full) {
#ifdef ZYDIS_KNOWS_APX
  if (full->meta.isa_ext == ZYDIS_ISA_EXT_APXEVEX) return true;
#endif
  return full->attributes & ZYDIS_ATTRIB_HAS_MVEX;
}
