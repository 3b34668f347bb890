// The control flow of a function, recovered from its bytes: blocks, edges and loops.
#pragma once

#include "base/vector.h"
#include "binary/binary.h"

#define NO_LOOP UINT32_MAX

typedef enum {
  BLOCK_LANDING_PAD = 1 << 0,    // entered by an exception
  BLOCK_UNREACHED = 1 << 1,      // starts code to which no edge is known
  BLOCK_NEVER_RETURNS = 1 << 2,  // ends with a call that does not come back
  BLOCK_LEAVES = 1 << 3,         // may return, or go on to another function
  BLOCK_JUMP_TABLE = 1 << 4,     // ends with an indirect jump whose table was read
} BlockFlag;

// Straight-line code with one entry. A call ends a block, as every other transfer of control does.
typedef struct {
  ElfAddress address;
  // Where its last instruction calls, or leaves the function for; through the GOT, the slot's content. 0 if unknown.
  ElfAddress target;
  const Names *import;  // or else the other module's function that it reaches through the GOT; NULL if none
  uint32_t size;
  uint32_t instruction_count;
  uint32_t first_successor;  // in FlowGraph.successors. Jumps through one table share their list.
  uint32_t successor_count;
  uint32_t loop;  // the innermost that holds it, or NO_LOOP
  uint8_t flow;   // the Flow of its last instruction
  uint8_t flags;  // BlockFlag bits
} FlowBlock;

// Loops with one header count as one. A loop with several entries is headed by the one that is reached first.
typedef struct {
  uint32_t header;  // a block
  uint32_t parent;  // an earlier loop, or NO_LOOP
  uint32_t depth;   // 1 is outermost
} FlowLoop;

// A zeroed one is empty. Alignment padding belongs to no block, unless it is run through.
typedef struct {
  VECTOR(FlowBlock) blocks;  // sorted by address, those of cold parts too
  VECTOR(uint32_t) successors;
  VECTOR(FlowLoop) loops;
  uint32_t entry;       // a block, if there are any
  bool catches_faults;  // it has a landing pad for code without a call, as with -fnon-call-exceptions
  uint64_t instruction_count;
  uint64_t size;  // of the function and its cold parts
} FlowGraph;

// Holds what functions share, such as which of them never return. Free it before closing the binary.
typedef struct FlowReader FlowReader;

FlowReader *flow_reader_new(Binary *binary);
void flow_reader_free(FlowReader *reader);

// Replaces the graph's contents, reusing its memory. Takes time linear in the function's size. A cold part is taken
// with its parent; asked for on its own, it is treated as a function.
void flow_recover(FlowReader *reader, const Function *function, FlowGraph *graph);
void flow_graph_free(FlowGraph *graph);

// Fills in the loops of a graph whose blocks and edges are complete.
void flow_find_loops(FlowGraph *graph);

// Whether the block ends in a call after which longjmp can come back, from anywhere.
bool flow_calls_setjmp(Binary *binary, const FlowBlock *block);

// The block that holds the address, or NULL.
const FlowBlock *flow_block_at(const FlowGraph *graph, ElfAddress address);
