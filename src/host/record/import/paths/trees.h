// The raw file's call trees. Each generation stays in the raw file, or packed on disk, and is read one node at a time.
#pragma once

#include "base/spill.h"
#include "import/names/spaces.h"
#include "import/tasks.h"
#include "raw/cells.h"
#include "raw/reader.h"

typedef enum {
  STEP_START,
  STEP_CALL,
  STEP_TAIL_CALL,  // a jump to a function's entry or that of a cold part, or from a module into generated code
  STEP_JUMP,       // into the middle of a function or of a cold part
  STEP_LEAP,       // within generated code
  STEP_SIGNAL,
  STEP_STACK,
} StepKind;

// A location's space is PROFILE_NONE where the step has no site, or its callee is not code.
typedef struct {
  Location site, callee;
  uint32_t kind;  // StepKind
} TreeStep;

// Where a node went in the profile.
typedef struct {
  uint32_t scope;          // PROFILE_NONE if its region was discarded, or it is not known
  uint32_t node : 31;      // that took its cost
  uint32_t is_folded : 1;  // that is its parent's too
} NodePlace;

typedef struct {
  uint64_t offset;
  uint32_t first_cell, count;  // for a packed part, 0 and its bytes
} TreePart;

typedef struct {
  RawGeneration of;
  uint32_t log;
  bool is_packed;  // by the engine, and then the parts are its records; before that they are its room
  bool is_last;    // of its tree; set before it is merged
  bool is_merged;  // on guesses
  bool is_guests;  // its process shares another's memory, so the room can be used again after it has ended
  VECTOR(TreePart) room, records;
  RawRoot root;   // of the room, once that is settled; until then its count is 0
  Packed copy;    // of the room, if its process was still running
  Packed places;  // a NodePlace for each cell, if the export keeps them
} Generation;

// Start with a zeroed one, and set the first three.
typedef struct {
  RawReader *reader;
  Spaces *spaces;
  Spill *spill;
  VECTOR(Generation) all;                // from trees_close on, by tree and then by age
  VECTOR(TreeStep) steps;                // those that were read so far; processes that run the same code share them
  Map generation_numbers, step_numbers;  // each gives an index plus one
  uint64_t settled_cells;                // in all rooms
  Spill merged;                          // for what merging makes
  uint32_t *profile_scopes;              // for each NodePlace.scope, unless it is NULL
  uint32_t *profile_nodes;               // for each NodePlace.node that is kept, the profile's
} Trees;

void trees_add_room(Trees *trees, uint32_t log, const RawRoom *raw, bool is_guests);
void trees_add_packed(Trees *trees, uint32_t log, uint64_t offset, const RawPackedCells *raw);

// Exact for a settled room, and otherwise a guess.
size_t generation_cells(const Generation *generation);
// The room's root as it is now. It counts only the cells in the parts that are known.
RawRoot trees_read_root(Trees *trees, const Generation *generation);
// Copies some of those cells.
void trees_read_cells(Trees *trees, const Generation *generation, uint32_t first, uint32_t count, RawCell *cells);
// For a generation that is not packed, and whose thread has ended.
void trees_settle(Trees *trees, Generation *generation);
// Settles all the others, and copies them if their processes may be running. Read the logs and the counters after this:
// a room may have been used again meanwhile, and no tree may have more instructions than its thread.
void trees_read(Trees *trees, const Tasks *tasks);
// Nothing is added after this.
void trees_close(Trees *trees);
void trees_free(Trees *trees);

// Once the call paths are exported.
NodePlace trees_find_place(const Trees *trees, uint32_t tree, uint32_t number);
