// The code that some processes ran, with what each block calls, and which functions have to do with the clock.
#pragma once

#include "query/filter.h"
#include "x86/data_flow.h"

typedef enum {
  ROLE_NONE,
  ROLE_RETURNS_TIME,
  ROLE_TIME_TO_FIRST,  // it writes the time where that argument points
  ROLE_TIME_TO_SECOND,
  ROLE_SLEEPS,
  ROLE_RUNTIME,  // part of a language's runtime, whose timers are its own business
} Role;

// A function that needs more calls than this to read the clock is not taken for a way of reading it.
enum { NEAR_CLOCK = 5 };

typedef struct {
  uint8_t role;      // Role
  uint8_t distance;  // the calls from it to a reading, plus one; or 0 if that is more than NEAR_CLOCK
  bool is_handler;   // of a signal
  uint32_t size;     // how many different instructions ran
} FunctionFacts;

typedef struct {
  uint8_t flow;  // the Flow of its last instruction
  bool reads_ticks;
  bool is_case;        // it ran more often than direct branches led to it, as through a jump table
  uint32_t callee;     // the function that it calls or jumps to; or PROFILE_NONE
  uint32_t next;       // the block after it, or PROFILE_NONE
  uint32_t target;     // the block that it branches or jumps to, or PROFILE_NONE
  uint64_t call_cost;  // the inclusive instructions of its calls in the chosen scopes; 0 without call paths
} BlockFacts;

// Its arrays are indexed like the profile's.
typedef struct {
  const Profile *profile;
  const bool *chosen;
  bool *scopes;  // all those of the processes that have a chosen one
  BlockCount *counts;
  uint64_t instructions;  // of the chosen scopes
  FunctionFacts *functions;
  BlockFacts *blocks;
  bool has_read_paths;
} RunCode;

// Borrows `chosen`, which has a flag for each scope.
RunCode run_code_open(const Profile *profile, const bool *chosen);
// Fills in `is_handler` and `call_cost`, which takes long on many call paths.
void run_code_read_paths(RunCode *code);
void run_code_close(RunCode *code);

// How often the function's first block ran.
uint64_t run_code_entries(const RunCode *code, uint32_t function);
// The block at the function's start, or PROFILE_NONE.
uint32_t run_code_entry_block(const RunCode *code, uint32_t function);
// Whether it ran, and is neither a clock nor part of a runtime or of the system's libraries.
bool run_code_is_own(const RunCode *code, uint32_t function);
// Whether the block reads the clock, or calls something near it.
bool run_code_reads_clock(const RunCode *code, uint32_t block);

// for (FlowCursor cursor = {block}; flow_next(&cursor);) use(cursor.flow);
typedef struct {
  const ProfileBlock *block;
  uint32_t offset;
  DataFlow flow;
} FlowCursor;
bool flow_next(FlowCursor *cursor);

// Of a language in which the time cannot be followed.
bool module_is_interpreter(const ProfileModule *module);

// The globs have | between them.
bool text_fits(const char *text, const char *globs);
// The same without a symbol's version, so a PLT stub has its function's name.
bool name_fits(const char *name, const char *globs);
