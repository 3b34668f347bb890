// Grows the graph along the arcs that ran, and takes in small callees and PLT stubs on the way.
#include "engine/translate/hot.h"

#include <string.h>

#include "base/map.h"
#include "engine/cache/budget_tests.h"
#include "engine/calls/code.h"
#include "engine/measure.h"
#include "engine/process.h"
#include "engine/translate/arrange.h"
#include "engine/translate/exit_tests.h"
#include "engine/translate/guesses.h"
#include "engine/translate/survey.h"

enum {
  MAX_GROWN_BLOCKS = 256,
  MAX_GROWN_INSTRUCTIONS = 1400,
  MAX_INLINED_BLOCKS = 12,
  MAX_INLINED_INSTRUCTIONS = 48,
  MAX_WRONG_GUESSES = 16,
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
  uint8_t callee_count;  // of frameless ones
} Growth;

static bool guess(const Growth *growth, Block *block) {
  return guess_target(growth->thread, block, growth->head_weight);
}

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
  bool is_jump = block->flow == FLOW_JUMP || flow_is_conditional(block->flow) || block->inlined;
  if (is_jump && block->arcs[RAW_ARC_TAKEN].exists && !block->site)
    connect(growth, copy, &block->taken, block->arcs[RAW_ARC_TAKEN].weight);
  if (block_continues(block) && block->flow != FLOW_TRAP)
    connect(growth, copy, &block->next, block->arcs[RAW_ARC_NEXT].weight);
}

// Whether a callee's block stays in the graph until a plain return, so that the call needs no pairing. A return outside
// would have no call, and every return after it would be mispredicted.
static bool is_inlinable(const Block *block) {
  if (block_switches_stack(block)) return false;
  if (block->flow == FLOW_RETURN) {
    const Instruction *last = block_last(block).instruction;
    return last->length == last->prefix_length + 1 && !guess_has_failed(block);
  }
  return block->flow <= FLOW_JUMP && (!block->arcs[RAW_ARC_TAKEN].exists || block->taken.block != OUTSIDE) &&
         (!block->arcs[RAW_ARC_NEXT].exists || block->next.block != OUTSIDE);
}

// Takes out the side of a callee's branch that has never run. The unit is dropped if it does.
static void prune(const Growth *growth, Block *block) {
  if (block->flow != FLOW_BRANCH || !guesses_use_history(&growth->graph->span) || guess_has_failed(block)) return;
  BranchCounts counts = survey_branch(block->address + block->size);
  if (counts.executions < growth->head_weight * LEAST_INLINING_SHARE || counts.executions == 0) return;
  if (counts.taken == 0) block->arcs[RAW_ARC_TAKEN].exists = false;
  if (counts.taken == counts.executions) block->arcs[RAW_ARC_NEXT].exists = false;
}

// By a store of its own, or by another thread's while it loops.
static bool may_change_return_address(const Block *block) {
  for (int i = 0; i < block->count - (block->flow == FLOW_RETURN); i++)
    if ((block->instructions[i].traits & TRAIT_STORES) || block->instructions[i].writes >> RSP & 1) return true;
  return flow_is_direct(block->flow) && block->arcs[RAW_ARC_TAKEN].exists &&
         block_last(block).instruction->relative < 0;
}

static bool grow_callee(Growth *growth, Copy *copy, Block *source) {
  Graph *graph = growth->graph;
  size_t first = graph->block_count, first_instruction = graph->emitted_count;
  connect(growth, copy, &source->taken, source->arcs[RAW_ARC_TAKEN].weight);
  for (size_t i = first; i < graph->block_count; i++) {
    Block *block = &graph->blocks[i];
    if (graph->block_count - first > MAX_INLINED_BLOCKS) return false;
    if (graph->emitted_count - first_instruction > MAX_INLINED_INSTRUCTIONS) return false;
    prune(growth, block);
    if (block->flow <= FLOW_JUMP) connect_successors(growth, copy, block);
    if (!is_inlinable(block)) return false;
  }
  return graph->block_count > first;
}

// The callee's blocks are the graph's last.
static void join_callee(Growth *growth, Block *call, Block *source) {
  Block *head = &growth->graph->blocks[source->taken.block], *end = growth->graph->blocks + growth->graph->block_count;
  bool is_certain = true;
  for (const Block *block = head; block < end; block++) is_certain &= !may_change_return_address(block);
  call->inlined = head->entered_dirty = true;
  if (run.follows_calls) {
    growth->callee_count++;
    source->is_bypassed = true;
    source->bypass = call->next.block;
    head->arcs[RAW_ARC_ENTRY] = (Arc){.exists = true, .weight = call->arcs[RAW_ARC_TAKEN].weight};
  }
  for (Block *block = head; block < end; block++) {
    block->callee = growth->callee_count;
    for (RawArc arc = 0; arc < RAW_ARC_KINDS; arc++) block->arcs[arc].is_frameless = block->callee;
    if (block->flow != FLOW_RETURN) continue;
    block->inlined = true;
    block->is_certain = is_certain;
    block->taken = call->next;
    block->is_bypassed = run.follows_calls;
    block->bypass = OUTSIDE;
  }
}

static bool absorb_plt_stub(Growth *growth, Block *call) {
  if (measures_emit_before || budget_is_tested(BUDGET_EXACT)) return false;  // it would have no code to insert into
  Block *stub = graph_read_block(growth->graph, call->taken.address, NULL);
  if (!stub || stub->flow != FLOW_INDIRECT_JUMP || stub->site || guess_has_failed(call)) return false;
  if (stub->count > 2 || (stub->count == 2 && !(stub->instructions[0].traits & TRAIT_NOP))) return false;
  if (!guess(growth, stub)) return false;
  if (stub->taken.address == stub->next.address) return false;  // not bound yet
  if (budget_is_tested(BUDGET_AT_LOOP) && !exit_test_spares_jump(&growth->graph->span, block_last(stub))) return false;
  stub->absorbed = true;
  weigh(stub, call->arcs[RAW_ARC_TAKEN].weight, 0);
  call->taken.block = graph_index(growth->graph, stub);
  return true;
}

static bool inline_callee(Growth *growth, Block *call) {
  static Copy copy = {.is_callee = true};
  Block *source = graph_call_source(growth->graph, call);
  const Entry *callee = entry_find(source->taken.address);
  float weight = call->arcs[RAW_ARC_TAKEN].weight, entries = callee ? survey_entries(growth->thread, callee) : 0;
  if (entries == 0 || call->next.block == OUTSIDE || weight < growth->head_weight * LEAST_INLINING_SHARE) return false;
  if (growth->graph->emitted_count >= MAX_GROWN_INSTRUCTIONS || growth->callee_count == UINT8_MAX) return false;
  survey_from(growth->thread, callee);
  map_clear(&copy.blocks);
  copy.scale = weight / entries;
  if (!grow_callee(growth, &copy, source)) return false;
  join_callee(growth, call, source);
  return true;
}

// Runs an attempt to add blocks for a call, and takes them out again if it fails.
static void attempt(Growth *growth, Block *call, bool (*add)(Growth *, Block *)) {
  Graph *graph = growth->graph;
  size_t counts[] = {graph->block_count, graph->instruction_count, graph->byte_count, graph->emitted_count};
  Block *source = graph_call_source(graph, call);
  if (add(growth, call)) return;
  graph->block_count = counts[0];
  graph->instruction_count = counts[1];
  graph->byte_count = counts[2];
  graph->emitted_count = counts[3];
  source->taken.block = OUTSIDE;
}

// A return that has lost its landing would be a step of its own in generated code.
static bool may_inline(const CodeSpan *span, const Block *call) {
  if (call->guessed && !guesses_use_history(span)) return false;
  return !run.follows_calls || (span->notes && calls_may_be_frameless());
}

static void look_through_calls(Growth *growth) {
  Graph *graph = growth->graph;
  for (Block *block = graph->blocks, *end = block + graph->block_count; block < end; block++) {
    if (!flow_is_call(block->flow) || block->inlined) continue;
    if (block->flow == FLOW_CALL)
      attempt(growth, block, absorb_plt_stub);
    else if (!guess(growth, block))
      continue;
    if (may_inline(&graph->span, block)) attempt(growth, block, inline_callee);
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
  Growth growth = {graph, thread, survey_entries(thread, entry), 0};
  survey_reset();
  survey_from(thread, entry);
  map_clear(&copy.blocks);
  connect(&growth, &copy, &(Successor){entry->address, OUTSIDE}, growth.head_weight);
  if (!graph->block_count) return false;
  for (size_t i = 0; i < graph->block_count; i++) connect_successors(&growth, &copy, &graph->blocks[i]);
  if (entry->stale_exits < MAX_WRONG_GUESSES && !graph->span.changeable && !model_measure) look_through_calls(&growth);
  add_entries(graph);
  arrange(graph);
  return true;
}
