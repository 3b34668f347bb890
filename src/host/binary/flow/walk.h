// The first step of control-flow recovery: finding a function's instructions, and which of them start blocks.
#pragma once

#include "binary/flow/jump_table.h"
#include "binary/flow/reader.h"

typedef enum {
  MARK_VISITED = 1 << 0,  // an instruction starts at this byte
  MARK_COVERED = 1 << 1,  // it is in an instruction
  MARK_LEADER = 1 << 2,
  MARK_LANDING_PAD = 1 << 3,
  MARK_UNREACHED = 1 << 4,
  MARK_SWEPT = 1 << 5,  // an instruction starts here when the part is decoded from end to end
} Mark;

typedef struct {
  const Function *function;
  uint8_t *marks;  // Mark bits for each byte
} Part;

typedef struct {
  ElfAddress address;
  PathState state;
} PendingPath;

typedef struct {
  JumpTable table;
  uint64_t count;  // of its entries that were accepted
} TableUse;

typedef struct {
  FlowReader *reader;
  const Function *function;
  VECTOR(Part) parts;
  Map part_numbers;      // a Function's address to one more than its index
  TryRanges try_ranges;  // sorted
  VECTOR(TableUse) tables;
  Map table_numbers;  // a table's address, or that of a jump through it, to one more than its index
  VECTOR(PendingPath) pending;
  size_t swept_parts;
  Map data;  // the addresses that swept parts refer to
} Walk;

// The caller frees the result.
Walk walk_function(FlowReader *reader, const Function *function);
void walk_free(Walk *walk);
// Where an exception in the call at the address continues; 0 if not in this function.
ElfAddress walk_landing_pad(const Walk *walk, ElfAddress address);
// Whether the next instruction can follow this one.
bool walk_falls_through(const Walk *walk, const Function *part, const Instruction *instruction, ElfAddress address);
