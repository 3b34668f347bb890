// What the steps of control-flow recovery share.
#pragma once

#include "binary/got.h"
#include "binary/unwind.h"
#include "x86/decode.h"

typedef struct FlowReader {
  Binary *binary;
  Decoder *decoder;
  Dynamic dynamic;
  Map got;
  UnwindTable unwind;
  uint32_t *next_part;  // for each function, one more than the index of its next cold part; or 0
  uint8_t *returning;   // for each function, what is known of whether it returns
} FlowReader;

typedef struct {
  ElfAddress address;   // 0 when unknown
  const Names *import;  // NULL unless it is in another module
} Callee;

// Fails on invalid bytes, and on an instruction that does not end within the function.
bool flow_decode(FlowReader *reader, const Function *function, ElfAddress address, Instruction *instruction);
// The first address from this one on that is not alignment filler, or the function's end.
ElfAddress flow_skip_padding(FlowReader *reader, const Function *function, ElfAddress address);
// Appends the function's ranges that have landing pads.
void flow_add_try_ranges(const FlowReader *reader, const Function *function, TryRanges *ranges);
// Whether `part` is the function, or can be one of its cold parts.
bool flow_is_part(const FlowReader *reader, const Function *function, const Function *part);
// Where a call or jump goes.
Callee flow_callee(FlowReader *reader, const Instruction *instruction, ElfAddress address);
// False only when the call, which lies in `part`, is known never to come back.
bool flow_call_returns(FlowReader *reader, const Function *part, const Instruction *call, ElfAddress address);
