// Chooses where the parked registers are held, and writes their loads and stores.
#include "engine/translate/parking.h"

static const float LOAD_COST = 2, STORE_COST = 1, CROSSING_COST = 2;

static Memory parking_slot(Register reg) { return at_gs(offsetof(Thread, parked) + (reg - R10) * sizeof(uint64_t)); }

void emit_park(Emitter *e, RegisterSet registers) {
  for (Register reg = R10; reg <= R11; reg++)
    if (registers >> reg & 1) emit_store(e, parking_slot(reg), reg);
}

void emit_unpark(Emitter *e, RegisterSet registers) {
  for (Register reg = R10; reg <= R11; reg++)
    if (registers >> reg & 1) emit_load(e, reg, parking_slot(reg));
}

void parking_load(Assembler *a, RegisterSet registers) {
  RegisterSet missing = registers & PARKED & ~a->loaded;
  if (missing) emit_unpark(a->e, missing);
  a->loaded |= missing;
}

void parking_store(Assembler *a) {
  const Block *block = a->block;
  RegisterSet written = block->instructions[a->index].writes & PARKED;
  if (!written) return;
  a->loaded |= written;
  a->held |= written;
  for (size_t i = a->index + 1; i < block->count; i++) written &= ~block->instructions[i].writes;
  written &= ~block->held;
  emit_park(a->e, written);
  a->held &= ~written;
}

// What holding the register would spare the block.
static float cost_of_parking(const Block *block, RegisterSet reg) {
  bool loads = false, stores = false;
  for (const Instruction *each = block->instructions; each < block->instructions + block->count; each++) {
    loads |= !stores && (each->reads & reg);
    stores |= (each->writes & reg) != 0;
  }
  return ((float)loads * LOAD_COST + (float)stores * STORE_COST) * block->arcs[RAW_ARC_BODY].weight;
}

// Calls, returns and indirect jumps need both registers.
static bool may_hold(const Block *block) { return block->flow <= FLOW_JUMP; }

typedef struct {
  float weight;
  uint16_t from, to;
} Link;

static int by_falling_weight(const void *a, const void *b) {
  float left = ((const Link *)a)->weight, right = ((const Link *)b)->weight;
  return (left < right) - (left > right);
}

// The arcs between blocks that may hold registers.
static size_t list_links(const Graph *graph, Link *links) {
  size_t count = 0;
  for (const Block *block = graph->blocks; block < graph->blocks + graph->block_count; block++) {
    for (RawArc arc = RAW_ARC_TAKEN; may_hold(block) && arc <= RAW_ARC_NEXT; arc++) {
      uint16_t to = block_successor(block, arc)->block;
      if (block->arcs[arc].exists && block->arcs[arc].weight > 0 && to != OUTSIDE && may_hold(&graph->blocks[to]))
        links[count++] = (Link){block->arcs[arc].weight, graph_index(graph, block), to};
    }
  }
  qsort(links, count, sizeof *links, by_falling_weight);
  return count;
}

// What holding the register in a group of blocks would gain. Control leaves the group as often as it enters.
static float gain_of_group(const Graph *graph, const uint16_t *groups, uint16_t group, const float *costs) {
  float gain = 0;
  for (size_t i = 0; i < graph->block_count; i++) {
    if (groups[i] != group) continue;
    const Block *block = &graph->blocks[i];
    gain += costs[i];
    for (RawArc arc = RAW_ARC_TAKEN; arc <= RAW_ARC_NEXT; arc++) {
      uint16_t to = block_successor(block, arc)->block;
      if (block->arcs[arc].exists && (to == OUTSIDE || groups[to] != group))
        gain -= 2 * CROSSING_COST * block->arcs[arc].weight;
    }
  }
  return gain;
}

// Joins blocks into groups, along the heaviest arcs first, and holds the register in a group that beats its parts.
static void plan_register(Graph *graph, RegisterSet reg, const Link *links, size_t link_count) {
  uint16_t groups[MAX_GRAPH_BLOCKS];
  float costs[MAX_GRAPH_BLOCKS], best_gains[MAX_GRAPH_BLOCKS] = {0};
  for (size_t i = 0; i < graph->block_count; i++) {
    groups[i] = (uint16_t)i;
    costs[i] = cost_of_parking(&graph->blocks[i], reg);
  }
  for (const Link *link = links; link < links + link_count; link++) {
    uint16_t group = groups[link->from], other = groups[link->to];
    if (group == other && link->from != link->to) continue;
    if (group != other) best_gains[group] += best_gains[other];
    for (size_t i = 0; i < graph->block_count; i++)
      if (groups[i] == other) groups[i] = group;
    float gain = gain_of_group(graph, groups, group, costs);
    if (gain <= best_gains[group]) continue;
    best_gains[group] = gain;
    for (size_t i = 0; i < graph->block_count; i++)
      if (groups[i] == group) graph->blocks[i].held |= reg;
  }
}

void parking_plan(Graph *graph) {
  static Link links[2 * MAX_GRAPH_BLOCKS];
  RegisterSet used = 0;
  for (size_t i = 0; i < graph->block_count; i++) used |= graph->blocks[i].uses;
  size_t link_count = used ? list_links(graph, links) : 0;
  for (; used; used &= used - 1) plan_register(graph, 1U << any_register(used), links, link_count);
}
