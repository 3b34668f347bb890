// The code that goes into one unit: blocks of decoded instructions, the arcs between them, and where counters go.
// There is one graph, reused for each translation under the engine lock.
#pragma once

#include "engine/cache/entry.h"
#include "engine/code_map.h"
#include "x86/relocate.h"

enum { MAX_GRAPH_BLOCKS = 384, MAX_GRAPH_INSTRUCTIONS = 2048, MAX_BLOCK_INSTRUCTIONS = 200 };
enum { OUTSIDE = RAW_OUTSIDE };
enum { PARKED = 1 << R10 | 1 << R11 };  // see parking.h

// The bits of a measure's note that the engine reads.
enum {
  NOTE_TAKEN_OVER = 1 << 30,  // the instruction has no effect of its own, and is emulated
  NOTE_NEW_STACK = 1 << 29,   // the one before it has loaded rsp
};

typedef struct {
  bool exists, counted;
  bool is_frameless;     // it adds to the node of such a callee: see Block.callee
  int16_t instructions;  // that it adds to the clock
  uint32_t counter;
  float weight;  // how often it is expected to be passed
} Arc;

typedef struct {
  TargetAddress address;
  uint16_t block;  // or OUTSIDE
} Successor;

typedef struct {
  TargetAddress address;
  uint16_t size;
  uint16_t count;
  const uint8_t *bytes;  // a copy, which cannot change
  const Instruction *instructions;
  const RegisterSet *dead;  // before each instruction: what the block overwrites before anything can see it
  uint32_t note;            // from Measure.note
  Flow flow;                // of its last instruction

  Arc arcs[RAW_ARC_KINDS];
  Successor taken;
  Successor next;  // after a call, where it returns: that is an entry arc, not this block's own

  // A call whose callee follows in the graph, or the return that leads back from there to `taken`.
  bool inlined;
  // An indirect jump or call that is expected to go to `taken`.
  bool guessed;
  // A PLT stub whose work the call before it does.
  bool absorbed;
  // A return whose callee cannot have changed the address.
  bool is_certain;
  // Where calls are followed, an inlined callee's instructions go to another node. So it is counted as if it were a
  // unit of its own. Its blocks have its number, from 1 on, and for counting their caller leads straight to `bypass`.
  uint8_t callee;
  bool is_bypassed;
  uint16_t bypass;
  HeapReference site;       // of its call, or of a jump that leaves its function, where calls are followed
  HeapReference fall_site;  // the same, if `next` starts another function
  int16_t owed;             // to the clock, at its start
  uint16_t only_source;     // in changeable code, the one block that leads here, by a jump or branch; or OUTSIDE
  bool starts_loop;
  bool entered_dirty;   // code on the way in may use what is dead at its start
  uint16_t uses, held;  // of the parked registers
  CacheAddress code;
} Block;

typedef struct {
  CodeSpan span;
  Block blocks[MAX_GRAPH_BLOCKS];    // the first is the head
  uint16_t order[MAX_GRAPH_BLOCKS];  // in the cache
  size_t block_count;

  Instruction instructions[MAX_GRAPH_INSTRUCTIONS];
  RegisterSet dead[MAX_GRAPH_INSTRUCTIONS];
  uint8_t bytes[(MAX_GRAPH_INSTRUCTIONS + 1) * MAX_INSTRUCTION_BYTES];
  size_t instruction_count, byte_count;
  size_t emitted_count;  // instructions, with those of copied blocks
} Graph;

void graph_reset(Graph *graph, const CodeSpan *span);

// Decodes one instruction of the span.
DecodeResult graph_decode(const CodeSpan *span, TargetAddress address, struct Emulated *result);
bool instruction_is_emulated(const Instruction *instruction, uint32_t note);

// Adds the block at the address, with its own arcs all leading outside. It ends at a control transfer, or before an
// instruction that `ends_before` names or that cannot be copied. Returns NULL if it would be empty.
Block *graph_read_block(Graph *graph, TargetAddress address, bool (*ends_before)(TargetAddress));

// Adds a copy of a block. Returns NULL if there is no room.
Block *graph_copy_block(Graph *graph, const Block *block);

static inline uint16_t graph_index(const Graph *graph, const Block *block) { return (uint16_t)(block - graph->blocks); }

static inline Located block_last(const Block *block) {
  const Instruction *last = &block->instructions[block->count - 1];
  size_t offset = block->size - last->length;
  return (Located){last, block->bytes + offset, block->address + offset};
}

static inline const Successor *block_successor(const Block *block, RawArc arc) {
  return arc == RAW_ARC_TAKEN ? &block->taken : &block->next;
}

// The block that an arc leads to, for counting.
static inline uint16_t block_flows_to(const Block *block, RawArc arc) {
  return arc == RAW_ARC_TAKEN && block->is_bypassed ? block->bypass : block_successor(block, arc)->block;
}

// The block whose `taken` is a call's callee: the call's own, or the PLT stub that it has absorbed.
static inline Block *graph_call_source(Graph *graph, const Block *call) {
  bool has_stub = call->taken.block != OUTSIDE && graph->blocks[call->taken.block].absorbed;
  return &graph->blocks[has_stub ? call->taken.block : graph_index(graph, call)];
}

bool located_switches_stack(Located source);
bool instruction_switches_stack(const Block *block, size_t index);
bool block_switches_stack(const Block *block);

// Whether control can come to `next` in the same unit: by falling through, or by returning from its call.
static inline bool block_continues(const Block *block) {
  return (block->arcs[RAW_ARC_NEXT].exists && !block->fall_site) || (flow_is_call(block->flow) && !block->inlined);
}

// Numbers the counters, writes the unit's record, and returns it with no code yet.
Unit *graph_record(Graph *graph, Entry *entry, UnitKind kind);
// The same for one emulated instruction.
Unit *graph_record_emulated(Graph *graph, Entry *entry, const struct Emulated *emulated);

Decoder *graph_decoder(void);
