// Which of a processor's features census can run. A program picks its instructions by what the processor announces, so
// it must hear only of those that the decoder knows.
#pragma once

#include "x86/model.h"

// The bits of XCR0 for x87, SSE, AVX, MPX, AVX-512, protection keys and AMX.
enum { KNOWN_VECTOR_FEATURES = 0x602ff };

// Clears, in the processor's answer, each bit that announces instructions which census cannot decode.
Cpuid features_keep_known(uint32_t leaf, uint32_t subleaf, Cpuid answer);
