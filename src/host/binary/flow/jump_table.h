// Recognises the indirect jumps that compilers make of switch statements, by following values along one path.
// One path is enough, since a table's address is the same on all of them.
#pragma once

#include "binary/private.h"
#include "x86/decode.h"

typedef enum {
  HOLDS_UNKNOWN,
  HOLDS_ADDRESS,  // of what may be a table
  HOLDS_OFFSET,   // an entry of a table of 32-bit offsets from its own start
  HOLDS_TARGET,   // such an entry plus the table's address
  HOLDS_POINTER,  // an entry of a table of 64-bit addresses
} Holding;

// What is known at a point of the path. A zeroed one knows nothing.
typedef struct {
  ElfAddress tables[NO_REGISTER];
  uint8_t holdings[NO_REGISTER];
  uint64_t compared;  // one more than the constant that the flags come from; 0 if they do not
  uint64_t bound;     // the last unsigned comparison showed some value to be below this; 0 if not
} PathState;

typedef struct {
  ElfAddress address;
  uint64_t entry_size;  // 4 or 8; 0 when the jump uses no known table
  uint64_t bound;       // on the number of entries; 0 when unknown
} JumpTable;

// Moves the state past an instruction. For a conditional branch, it is the state when the branch is not taken.
void path_step(PathState *state, const Instruction *instruction, const uint8_t *bytes, ElfAddress address);
// The state at a branch's target, from the state before it.
PathState path_taken(const PathState *state, const Instruction *branch, const uint8_t *bytes);

JumpTable jump_table_of(const PathState *state, const Instruction *jump, const uint8_t *bytes);
// The address of the data that an instruction refers to, or 0. A table ends where other data begins.
ElfAddress data_referred_to(const Instruction *instruction, const uint8_t *bytes, ElfAddress address);
// 0 when the entry is not in the file.
ElfAddress jump_table_target(const Binary *binary, const JumpTable *table, uint64_t index);
