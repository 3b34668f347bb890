// Grows the graph along the arcs that ran, and takes in small callees and PLT stubs on the way.
#include "engine/translate/hot.h"

#include <string.h>

#include "base/map.h"
#include "engine/cache/budget_tests.h"
#include "engine/linux/user_memory.h"
#include "engine/measure.h"
#include "engine/process.h"
#include "engine/translate/arrange.h"
#include "engine/translate/survey.h"

enum {
  MAX_GROWN_BLOCKS = 256,
  MAX_GROWN_INSTRUCTIONS = 1400,
  MAX_INLINED_BLOCKS = 12,
  MAX_INLINED_INSTRUCTIONS = 48,
};

static const float LEAST_SHARE = 1 / 400.F;  // of the head's runs, for an arc to be followed
static const float LEAST_INLINING_SHARE = 1 / 8.F;

// One copy of a function's code in the graph.
typedef struct {
  Map blocks;   // address to its index, plus one
  float scale;  // from the survey's counts to this copy's
  bool is_callee;
} Copy;

typedef struct {
  Graph *graph;
  Thread *thread;
  float head_weight;
} Growth;

static void weigh(Block *block, float incoming, float scale) {
  BranchCounts counts = block->flow == FLOW_NONE ? (BranchCounts){0} : survey_branch(block->address + block->size);
  float weight = counts.executions > 0 ? counts.executions * scale : incoming;
  block->arcs[RAW_ARC_BODY].weight = weight;
  bool splits = flow_is_conditional(block->flow);
  block->arcs[RAW_ARC_TAKEN].weight = splits ? counts.taken * scale : weight;
  block->arcs[RAW_ARC_NEXT].weight = splits ? (counts.executions - counts.taken) * scale : weight;
}

// Points the successor at the block for its address, adding that if it has run enough.
static void connect(Growth *growth, Copy *copy, Successor *to, float weight) {
  Graph *graph = growth->graph;
  uint64_t known = map_get(&copy->blocks, to->address);
  if (known) {
    to->block = (uint16_t)(known - 1);
    return;
  }
  if (!copy->is_callee) {
    if (graph->block_count >= MAX_GROWN_BLOCKS || graph->emitted_count >= MAX_GROWN_INSTRUCTIONS) return;
    bool is_cold = weight <= growth->head_weight * LEAST_SHARE;
    if (graph->block_count && (is_cold || entry_is_hot(entry_find(to->address)))) return;
  }
  Block *block = graph_read_block(graph, to->address, survey_is_target);
  if (!block) return;
  weigh(block, weight, copy->scale);
  to->block = graph_index(graph, block);
  map_put(&copy->blocks, to->address, (uint64_t)to->block + 1);
}

static void connect_successors(Growth *growth, Copy *copy, Block *block) {
  if ((block->flow == FLOW_JUMP || flow_is_conditional(block->flow) || block->inlined) && !block->site)
    connect(growth, copy, &block->taken, block->arcs[RAW_ARC_TAKEN].weight);
  if (block_continues(block) && block->flow != FLOW_TRAP)
    connect(growth, copy, &block->next, block->arcs[RAW_ARC_NEXT].weight);
}

// Whether a callee's block stays in the graph until a plain return, so that the call needs no pairing. That goes for
// arcs that have never run too: a return outside would have no call, and every return after it would be mispredicted.
static bool is_inlinable(const Block *block) {
  if (block_switches_stack(block)) return false;
  if (block->flow == FLOW_RETURN) {
    const Instruction *last = block_last(block).instruction;
    return last->length == last->prefix_length + 1;
  }
  return block->flow <= FLOW_JUMP && (!block->arcs[RAW_ARC_TAKEN].exists || block->taken.block != OUTSIDE) &&
         (!block->arcs[RAW_ARC_NEXT].exists || block->next.block != OUTSIDE);
}

static bool grow_callee(Growth *growth, Copy *copy, Block *call) {
  Graph *graph = growth->graph;
  size_t first = graph->block_count, first_instruction = graph->emitted_count;
  connect(growth, copy, &call->taken, call->arcs[RAW_ARC_TAKEN].weight);
  for (size_t i = first; i < graph->block_count; i++) {
    Block *block = &graph->blocks[i];
    if (graph->block_count - first > MAX_INLINED_BLOCKS) return false;
    if (graph->emitted_count - first_instruction > MAX_INLINED_INSTRUCTIONS) return false;
    if (block->flow <= FLOW_JUMP) connect_successors(growth, copy, block);
    if (!is_inlinable(block)) return false;
    if (block->flow != FLOW_RETURN) continue;
    block->inlined = true;
    block->taken = call->next;
  }
  return graph->block_count > first;
}

// Reads where a jump or call through a pointer beside the code goes now, as one through the GOT will keep doing.
static bool guess_target(Block *block) {
  Located last = block_last(block);
  if ((last.instruction->traits & (TRAIT_RIP_RELATIVE | TRAIT_GS_OPERAND)) != TRAIT_RIP_RELATIVE) return false;
  TargetAddress target;
  if (!user_read(&target, relocate_operand_address(last), sizeof target)) return false;
  const Entry *entry = entry_find(target);
  if (!entry || !entry->unit) return false;
  block->guessed = true;
  block->taken.address = target;
  return true;
}

static bool absorb_plt_stub(Growth *growth, Block *call) {
  if (measures_emit_before || budget_is_tested(BUDGET_EXACT)) return false;  // it would have no code to insert into
  Block *stub = graph_read_block(growth->graph, call->taken.address, NULL);
  if (!stub || stub->flow != FLOW_INDIRECT_JUMP || stub->site) return false;
  if (stub->count > 2 || (stub->count == 2 && !(stub->instructions[0].traits & TRAIT_NOP)) || !guess_target(stub))
    return false;
  if (stub->taken.address == stub->next.address) return false;  // not bound yet
  stub->absorbed = true;
  weigh(stub, call->arcs[RAW_ARC_TAKEN].weight, 0);
  call->taken.block = graph_index(growth->graph, stub);
  return true;
}

static bool inline_callee(Growth *growth, Block *call) {
  static Copy copy = {.is_callee = true};
  const Entry *callee = entry_find(call->taken.address);
  float weight = call->arcs[RAW_ARC_TAKEN].weight, entries = callee ? survey_entries(growth->thread, callee) : 0;
  if (entries == 0 || call->next.block == OUTSIDE || weight < growth->head_weight * LEAST_INLINING_SHARE) return false;
  if (growth->graph->emitted_count >= MAX_GROWN_INSTRUCTIONS) return false;
  survey_from(growth->thread, callee);
  map_clear(&copy.blocks);
  copy.scale = weight / entries;
  return call->inlined = grow_callee(growth, &copy, call);
}

// Runs an attempt to add blocks for a call, and takes them out again if it fails.
static bool attempt(Growth *growth, Block *call, bool (*add)(Growth *, Block *)) {
  Graph *graph = growth->graph;
  size_t counts[] = {graph->block_count, graph->instruction_count, graph->byte_count, graph->emitted_count};
  if (add(growth, call)) return true;
  graph->block_count = counts[0];
  graph->instruction_count = counts[1];
  graph->byte_count = counts[2];
  graph->emitted_count = counts[3];
  call->taken.block = OUTSIDE;
  return false;
}

static void look_through_calls(Growth *growth) {
  Graph *graph = growth->graph;
  for (Block *block = graph->blocks, *end = block + graph->block_count; block < end; block++) {
    if (block->flow == FLOW_INDIRECT_CALL) guess_target(block);
    if (block->flow != FLOW_CALL || block->inlined || attempt(growth, block, absorb_plt_stub)) continue;
    if (!run.follows_calls) attempt(growth, block, inline_callee);
  }
}

// Calls that stay real come back through a landing, which enters the unit anew.
static void add_entries(Graph *graph) {
  graph->blocks[0].arcs[RAW_ARC_ENTRY].exists = true;
  for (const Block *block = graph->blocks; block < graph->blocks + graph->block_count; block++) {
    if (block->inlined && block->taken.block != OUTSIDE) graph->blocks[block->taken.block].entered_dirty = true;
    if (!flow_is_call(block->flow) || block->inlined || block->next.block == OUTSIDE) continue;
    Arc *entry = &graph->blocks[block->next.block].arcs[RAW_ARC_ENTRY];
    entry->exists = true;
    entry->weight += block->arcs[RAW_ARC_BODY].weight;
  }
}

bool hot_form(Graph *graph, Thread *thread, const Entry *entry) {
  static Copy copy = {.scale = 1};
  Growth growth = {graph, thread, survey_entries(thread, entry)};
  survey_reset();
  survey_from(thread, entry);
  map_clear(&copy.blocks);
  connect(&growth, &copy, &(Successor){entry->address, OUTSIDE}, growth.head_weight);
  if (!graph->block_count) return false;
  for (size_t i = 0; i < graph->block_count; i++) connect_successors(&growth, &copy, &graph->blocks[i]);
  if (!entry->stale_exits && !graph->span.changeable) look_through_calls(&growth);
  add_entries(graph);
  arrange(graph);
  return true;
}
