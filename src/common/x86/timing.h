// How long an instruction takes on the core that --cycles models, apart from its accesses to memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint8_t latency;  // in cycles, from its operands to its result
  uint8_t busy;     // cycles before the next like it can start, where that is more than one
  bool is_locked;
  uint8_t string_bytes;  // of a REP instruction: what one repetition counts for, against a copy of whole lines
} Timing;

struct ZydisDecodedInstruction_;
struct ZydisDecodedOperand_;
Timing timing_of(const struct ZydisDecodedInstruction_ *full, const struct ZydisDecodedOperand_ *operands);
