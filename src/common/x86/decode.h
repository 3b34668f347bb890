// Decodes instructions, with Zydis through a cache.
#pragma once

#include <stddef.h>
#include "x86/instruction.h"

typedef enum {
  DECODE_OK,
  DECODE_INVALID,
  DECODE_TRUNCATED,  // more bytes are needed
} DecodeResult;

// Not for use by two threads at once.
typedef struct Decoder Decoder;

Decoder *decoder_new(void);
void decoder_free(Decoder *decoder);

// Reads at most `size` bytes.
DecodeResult decode(Decoder *decoder, const uint8_t *bytes, size_t size, Instruction *instruction);

// For invalid bytes: whether the fault is only that they go on for too long.
bool decode_is_too_long(Decoder *decoder, const uint8_t bytes[MAX_INSTRUCTION_BYTES]);
