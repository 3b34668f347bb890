// Where an instruction takes its values from and puts them, for following a value through code that is not running.
#pragma once

#include "x86/decode.h"
#include "x86/timing.h"

// The general registers are the first holders, by their Register.
enum { HOLDER_VECTOR = 16, HOLDER_FLAGS = HOLDER_VECTOR + 32, HOLDERS, NO_HOLDER = HOLDERS };

typedef enum {
  DATA_COMPUTES,
  DATA_COPIES,     // one value, perhaps widened
  DATA_SETS,       // `constant`
  DATA_LOCATES,    // lea
  DATA_OFFSETS,    // adds `constant`
  DATA_SUBTRACTS,  // or compares
  DATA_MASKS,      // and, or, test, setcc, or xor with a constant
  DATA_SCRAMBLES,  // any other xor
  DATA_DIVIDES,
  DATA_PUSHES,
  DATA_POPS,
  DATA_LEAVES,
  DATA_READS_TICKS,
} DataAction;

typedef struct {
  DataAction action;
  uint64_t reads, writes;  // bit N: holder N. The registers of an address count as read only by lea.
  int64_t constant;        // of a direct branch, the distance from its end
  // Its explicit memory operand, at `displacement` from the base; without one, that is the address.
  bool has_memory, reads_memory, writes_memory, is_indexed;
  uint8_t base;  // a Register, or NO_HOLDER
  uint8_t bytes;
  int64_t displacement;
  uint64_t address_reads;  // the registers of that operand
  uint8_t length;
  bool is_branch, is_call;
  Timing timing;
} DataFlow;

// False if the bytes start with no valid instruction.
bool data_flow_of(const uint8_t *bytes, size_t size, uint64_t address, DataFlow *flow);
