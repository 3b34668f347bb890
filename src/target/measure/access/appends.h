// The pieces of code that append records, shared by the ways of inserting it. None changes a live register or flag.
#pragma once

#include "engine/translate/assembler.h"
#include "measure/access/reach.h"
#include "measure/loan.h"

enum { MAX_STEP_RECORDS = 1 + 2 * MAX_MEMORY_OPERANDS };

// One record that an instruction appends.
typedef struct {
  Shape shape;
  MemoryOperand operand;  // of an execution, the instruction's address
  uint32_t number;        // of a cluster's shape, or 0
} Append;

// In their order. Returns how many.
size_t appends_of(const Step *step, Append appends[MAX_STEP_RECORDS]);

static inline RegisterSet append_registers(const Append *append) {
  return (1U << append->operand.memory.base | 1U << append->operand.memory.index) & ALL_REGISTERS;
}

// Registers for inserted code.
typedef struct {
  Register cursor, address, value;  // the last only if it was asked for
  Loan loan;
} Borrowed;

// Takes `count` registers outside `needed`, spills those that are not dead, and loads the cursor. With `tests_room`,
// the buffer is first drained if it is full.
Borrowed emit_open_buffer(Emitter *e, size_t count, RegisterSet needed, RegisterSet dead, bool tests_room);
// Moves the cursor by so many records, if any, and restores the registers.
void emit_close_buffer(Emitter *e, const Borrowed *borrowed, size_t committed);

// Writes the record that is `position` past the cursor, and returns the register that has its address.
Register emit_append(Emitter *e, const Borrowed *borrowed, const Append *append, size_t position);
// Completes those records, from `position` on, with the running node.
void emit_nodes(Emitter *e, const Borrowed *borrowed, const Append *appends, size_t count, size_t position);

static inline Memory in_record(const Borrowed *borrowed, size_t position, size_t offset) {
  return at(borrowed->cursor, (int32_t)(position * sizeof(Record) + offset));
}
