// What is known of the registers and of memory at one place in the code: which values come from the clock.
#pragma once

#include "base/map.h"
#include "x86/data_flow.h"

// Ordered by strength.
typedef enum {
  ORIGIN_OTHER,
  ORIGIN_DECISION,  // a constant that a test of the time chose
  ORIGIN_READING,   // which may be no more than a seed
  ORIGIN_SPAN,      // the difference of two readings, or a flag that a timer sets
} Origin;

typedef struct {
  uint64_t address;  // where it points, or 0 if that is not known. The stack and the arguments have made-up ones.
  Origin origin;
} Value;

enum { MAX_CELLS = 96 };

typedef struct {
  Value holders[HOLDERS];
  size_t cell_count;
  struct Cell {
    uint64_t address;
    uint64_t bytes;
    Value value;
  } cells[MAX_CELLS];  // only those of which something is known
} Values;

// Where an instruction is.
typedef struct {
  uint32_t module;
  bool is_decided;   // only a test of the time leads there
  const Map *timed;  // the variables that a timer sets, by values_variable
} Surroundings;

static inline uint64_t values_variable(uint32_t module, int64_t address) {
  return (uint64_t)address + ((uint64_t)(module + 1) << 44);
}

// At the start of a function of whose arguments nothing is known.
void values_begin(Values *values);
void values_step(Values *values, const DataFlow *flow, const Surroundings *around);
// Adds what may hold on another way to the same place. Returns whether anything is new.
bool values_join(Values *values, const Values *other);

void values_store(Values *values, uint64_t address, uint64_t bytes, Value value);
// Whether an argument of a call comes from the clock, or points to something that does.
bool values_pass_time(const Values *values, const Map *timed);
// After a call that was not followed.
void values_forget_scratch(Values *values);
// After one that was: forgets the stack below rsp.
void values_drop_frames(Values *values);
