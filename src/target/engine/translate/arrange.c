// Lays blocks out in greedy chains.
#include "engine/translate/arrange.h"

#include <string.h>

enum { MAX_LAP_BLOCKS = 4, MAX_LAP_INSTRUCTIONS = 24, UNROLLED_INSTRUCTIONS = 48, MAX_LAPS = 4 };

static const float LEAST_LAPS_TO_UNROLL = 12, LEAST_LAPS_TO_ALIGN = 4;

static bool prefers_taken(const Block *block) {
  if (flow_is_call(block->flow)) return block->inlined;
  return !block->arcs[RAW_ARC_NEXT].exists ||
         (block->arcs[RAW_ARC_TAKEN].exists && block->arcs[RAW_ARC_TAKEN].weight > block->arcs[RAW_ARC_NEXT].weight);
}

static Successor *likely_successor(Block *block) { return prefers_taken(block) ? &block->taken : &block->next; }

// The blocks of the likely way from a block back to itself, if that is short, has no call and is rarely left.
typedef struct {
  Block *blocks[MAX_LAP_BLOCKS];
  size_t count, instructions;
  float chance;  // of going round once more
} Lap;

static bool find_lap(Graph *graph, Block *head, Lap *lap) {
  *lap = (Lap){.chance = 1};
  for (Block *block = head; lap->count < MAX_LAP_BLOCKS && block->flow <= FLOW_JUMP;) {
    lap->blocks[lap->count++] = block;
    lap->instructions += block->count;
    float weight = block->arcs[prefers_taken(block) ? RAW_ARC_TAKEN : RAW_ARC_NEXT].weight;
    uint16_t next = likely_successor(block)->block;
    if (next == OUTSIDE || weight <= 0) return false;
    lap->chance *= weight / block->arcs[RAW_ARC_BODY].weight;
    block = &graph->blocks[next];
    if (block <= head) return block == head;
  }
  return false;
}

static void unroll(Graph *graph, const Lap *lap) {
  size_t laps = UNROLLED_INSTRUCTIONS / lap->instructions;
  if (laps > MAX_LAPS) laps = MAX_LAPS;
  if (graph->block_count + laps * lap->count > MAX_GRAPH_BLOCKS) return;
  if (graph->emitted_count + laps * lap->instructions > MAX_GRAPH_INSTRUCTIONS) return;
  for (size_t i = 0; i < lap->count; i++)
    for (RawArc arc = RAW_ARC_BODY; arc < RAW_ARC_KINDS; arc++) lap->blocks[i]->arcs[arc].weight /= (float)laps;
  Block *last = lap->blocks[lap->count - 1];
  for (size_t i = 0; i < (laps - 1) * lap->count; i++) {
    Block *copy = graph_copy_block(graph, lap->blocks[i % lap->count]);
    copy->arcs[RAW_ARC_ENTRY] = (Arc){0};
    copy->starts_loop = false;
    likely_successor(last)->block = graph_index(graph, copy);
    last = copy;
  }
  likely_successor(last)->block = graph_index(graph, lap->blocks[0]);
}

static void unroll_tight_loops(Graph *graph) {
  for (Block *block = graph->blocks, *end = block + graph->block_count; block < end; block++) {
    Lap lap;
    if (!find_lap(graph, block, &lap)) continue;
    block->starts_loop = lap.chance > 1 - 1 / LEAST_LAPS_TO_ALIGN;
    if (lap.instructions <= MAX_LAP_INSTRUCTIONS && lap.chance > 1 - 1 / LEAST_LAPS_TO_UNROLL) unroll(graph, &lap);
  }
}

static void weigh_head_entry(Graph *graph) {
  Block *head = &graph->blocks[0];
  float from_outside = head->arcs[RAW_ARC_BODY].weight;
  for (const Block *block = head; block < head + graph->block_count; block++) {
    if (block->taken.block == 0) from_outside -= block->arcs[RAW_ARC_TAKEN].weight;
    if (block->next.block == 0 && block->arcs[RAW_ARC_NEXT].exists) from_outside -= block->arcs[RAW_ARC_NEXT].weight;
  }
  head->arcs[RAW_ARC_ENTRY].weight = from_outside > 0 ? from_outside : 0;
}

// The unplaced block to follow this one, or OUTSIDE.
static uint16_t follower_of(Block *block, const bool *placed) {
  uint16_t likely = likely_successor(block)->block;
  if (likely != OUTSIDE && !placed[likely]) return likely;
  if (!flow_is_conditional(block->flow)) return OUTSIDE;
  uint16_t other = prefers_taken(block) ? block->next.block : block->taken.block;
  return other != OUTSIDE && !placed[other] ? other : OUTSIDE;
}

// The heaviest unplaced block that a placed one leads to; failing that, any.
static uint16_t next_chain(const Graph *graph, const bool *placed, const bool *reached) {
  uint16_t best = OUTSIDE;
  float best_weight = -2;
  for (size_t i = 0; i < graph->block_count; i++) {
    float weight = reached[i] && !graph->blocks[i].absorbed ? graph->blocks[i].arcs[RAW_ARC_BODY].weight : -1;
    if (placed[i] || weight <= best_weight) continue;
    best = (uint16_t)i;
    best_weight = weight;
  }
  return best;
}

void arrange(Graph *graph) {
  weigh_head_entry(graph);
  if (!graph->span.changeable) unroll_tight_loops(graph);
  bool placed[MAX_GRAPH_BLOCKS] = {0}, reached[MAX_GRAPH_BLOCKS] = {0};
  uint16_t index = 0;
  for (size_t position = 0; position < graph->block_count; position++) {
    if (index == OUTSIDE) index = next_chain(graph, placed, reached);
    Block *block = &graph->blocks[index];
    graph->order[position] = index;
    placed[index] = true;
    if (block->taken.block != OUTSIDE) reached[block->taken.block] = true;
    if (block->next.block != OUTSIDE) reached[block->next.block] = true;
    index = follower_of(block, placed);
  }
}
