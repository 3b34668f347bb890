// Plans the patches of one function: which instructions move to a stub, where probes can run beside them, and how
// control gets there. It only reads the binary, so `functions`, `record --probe` and `instrument` agree.
//
// A moved instruction's bytes are dead, unless code that stays can still come to it. Then it is a door, and gets a jump
// to its copy. Where that does not fit, more instructions move: those after it, which makes room, or those that lead to
// it, which closes it. Return addresses, landing pads and the targets of indirect jumps are pinned: they never close.
#pragma once

#include "binary/flow/flow.h"
#include "select/crossings.h"
#include "select/loans.h"

#define NO_STEP UINT32_MAX

// What is to run before an instruction, in this order. An instruction with any of these moves.
typedef enum {
  PROBE_ENTER = 1 << 0,   // a call begins. The function's own branches to its start pass this by.
  PROBE_NOTICE = 1 << 1,  // the agent watches this function for its own ends
  PROBE_LAND = 1 << 2,    // control may come here from calls whose end no probe saw
  PROBE_MARK = 1 << 3,    // a loop or block begins
  PROBE_COUNT = 1 << 4,   // a block is counted
  PROBE_TAKEN = 1 << 5,   // so is this branch, when it is taken
  PROBE_EXIT = 1 << 6,    // a return, or a jump that may leave the function
  PROBE_NOTHING = 1 << 7,
} ProbeKind;

typedef enum {
  DOOR_NONE,
  DOOR_JUMP,
  DOOR_HOP,         // a short jump to dead bytes nearby, which hold the jump
  DOOR_SHARED_HOP,  // the same, whose second byte is the next instruction's first
  DOOR_VIA_ENTRY,   // a hop to the entry's jump, whose stub tells the two apart by the frame
  DOOR_TRAP,        // int3
} DoorKind;

// One instruction.
typedef struct {
  ElfAddress address;
  ElfAddress hop;  // where a DOOR_HOP goes
  Instruction instruction;
  uint32_t block;
  uint32_t next, target;  // the steps that it falls through and branches to, or NO_STEP
  uint32_t slack;         // bytes of padding after it that never run
  bool falls_through;
  bool is_pinned, is_fixed;  // the second cannot move
  uint8_t first_byte;
  uint8_t probes;  // ProbeKind bits

  // Set by patch_solve.
  bool is_moved;
  uint8_t door;  // DoorKind
  bool stays, is_sealed, is_branched_to, is_closing;
  uint8_t widenings;
} PatchStep;

// A zeroed one is empty.
typedef struct {
  VECTOR(PatchStep) steps;  // by address
  uint32_t entry;
  bool has_empty_frame;          // it keeps a frame pointer, and nothing else on the stack
  ElfAddress loan;               // room for one jump in another function's padding, or 0
  VECTOR(ElfAddress) intruders;  // the branches of other functions that lead into its middle
  const char *obstacle;          // why no patch is safe, or NULL
} PatchLayout;

// Replaces the layout's contents with the instructions of a function's graph, none with a probe.
void patch_read(Crossings *crossings, const Loans *loans, const FlowGraph *graph, PatchLayout *layout);
void patch_layout_free(PatchLayout *layout);

// The step that starts at the address, or NO_STEP.
uint32_t patch_step_at(const PatchLayout *layout, ElfAddress address);
// Asks for the probes that time the function's calls.
void patch_probe_calls(PatchLayout *layout, const FlowGraph *graph);
// Whether a door of this size fits at the step, if all after it that can move do so.
bool patch_has_room(const PatchLayout *layout, uint32_t step, uint32_t size);

// The segment whose code can be patched: the largest executable one. NULL if there is none.
const Segment *patch_segment(const Binary *binary);

typedef enum { FIT_JUMPS, FIT_TRAPS, FIT_NONE } PatchFit;

// Decides what moves, and the kind of each door. Unless the result is FIT_JUMPS, sets `tight` to a step in the way.
PatchFit patch_solve(PatchLayout *layout, uint32_t *tight);
