// A counter costs one instruction where the flags are dead, three with a free register, and five otherwise.
#include "engine/translate/counting.h"

#include "engine/calls/code.h"
#include "engine/counters.h"
#include "engine/process.h"

enum { OUTSIDE_VERTEX = 2 * MAX_GRAPH_BLOCKS };

static const Register BORROWED = R11,
                      SECOND_BORROWED = R9;  // the least used, so that nothing waits for them to come back

static const float NEVER_COUNTED = 1e30F;

static const Register BANK = R10;

// These go around each use of a counter, between which BANK is not free.
static Memory open_counter(Emitter *e, uint32_t counter) {
  Memory memory = at_gs(counter_offset(counter));
  if (!counters_are_movable()) return memory;
  emit_spill(e, memory.base = BANK);
  emit_load(e, BANK, at_gs(offsetof(Thread, bank.offset)));
  return memory;
}

static void close_counter(Emitter *e) {
  if (counters_are_movable()) emit_unspill(e, BANK);
}

static float cost_with(RegisterSet dead) { return dead & OTHER_FLAGS ? 1 : dead & ALL_REGISTERS ? 1.5F : 3; }

size_t counting_position(const Block *block) {
  size_t best = 0;
  for (size_t i = block->count; i-- > 0;) {
    if (block->dead[i] & OTHER_FLAGS) return i;
    if (block->held == PARKED && (block->dead[i] & ALL_REGISTERS)) best = i;
  }
  return best;
}

void counting_choose_for_trace(Graph *graph) {
  for (size_t i = 0; i < graph->block_count; i++) graph->blocks[i].arcs[RAW_ARC_BODY].counted = true;
  Block *last = &graph->blocks[graph->block_count - 1];
  last->arcs[RAW_ARC_NEXT].counted = flow_is_conditional(last->flow);
}

typedef struct {
  float cost;
  uint16_t from, to;  // vertices
  Arc *arc;
  Block *entered;
} Candidate;

static float edge_cost(const Graph *graph, const Block *block, const Successor *to, const Block *following) {
  if (block->flow > FLOW_JUMP && block->flow != FLOW_TRAP) return NEVER_COUNTED;
  const Block *target = to->block == OUTSIDE ? NULL : &graph->blocks[to->block];
  float cost = cost_with((target && !graph->span.changeable ? target->dead[0] : 0) |
                         (PARKED & ~(target ? block->held & target->held : 0)));
  return flow_is_conditional(block->flow) && (!target || target != following) ? cost + 1.5F : cost;
}

static Candidate candidate_of(Graph *graph, size_t position, RawArc kind) {
  uint16_t index = graph->order[position];
  Block *block = &graph->blocks[index];
  Candidate candidate = {.from = 2 * index, .to = 2 * index + 1, .arc = &block->arcs[kind]};
  if (kind == RAW_ARC_ENTRY) {
    candidate.to = OUTSIDE_VERTEX;
    candidate.cost = cost_with(block->dead[0] | PARKED);
  } else if (kind == RAW_ARC_BODY) {
    RegisterSet free = block->dead[counting_position(block)] | (PARKED & ~block->held);
    candidate.cost = block->absorbed ? NEVER_COUNTED : cost_with(free);
  } else {
    const Successor *to = block_successor(block, kind);
    const Block *following = position + 1 < graph->block_count ? &graph->blocks[graph->order[position + 1]] : NULL;
    uint16_t entered = block_flows_to(block, kind);
    candidate.from = entered == OUTSIDE ? OUTSIDE_VERTEX : 2 * entered;
    candidate.entered = entered == OUTSIDE ? NULL : &graph->blocks[entered];
    candidate.cost = edge_cost(graph, block, to, following);
  }
  if (candidate.cost != NEVER_COUNTED) candidate.cost *= candidate.arc->weight + 0.1F;
  return candidate;
}

static int by_falling_cost(const void *a, const void *b) {
  float left = ((const Candidate *)a)->cost, right = ((const Candidate *)b)->cost;
  return (left < right) - (left > right);
}

static uint16_t root_of(uint16_t *parents, uint16_t vertex) {
  while (parents[vertex] != vertex) vertex = parents[vertex] = parents[parents[vertex]];
  return vertex;
}

void counting_choose_by_weight(Graph *graph) {
  static Candidate candidates[MAX_GRAPH_BLOCKS * RAW_ARC_KINDS];
  size_t count = 0;
  for (size_t position = 0; position < graph->block_count; position++)
    for (RawArc kind = 0; kind < RAW_ARC_KINDS; kind++)
      if (graph->blocks[graph->order[position]].arcs[kind].exists)
        candidates[count++] = candidate_of(graph, position, kind);
  qsort(candidates, count, sizeof *candidates, by_falling_cost);

  uint16_t parents[OUTSIDE_VERTEX + 1];
  for (size_t i = 0; i < 2 * graph->block_count; i++) parents[i] = (uint16_t)i;
  parents[OUTSIDE_VERTEX] = OUTSIDE_VERTEX;
  for (const Candidate *candidate = candidates; candidate < candidates + count; candidate++) {
    uint16_t from = root_of(parents, candidate->from), to = root_of(parents, candidate->to);
    parents[from] = to;
    candidate->arc->counted = from == to;
    if (from == to && candidate->entered) candidate->entered->entered_dirty = true;
  }
}

static void emit_add_through(Emitter *e, Memory total, Register scratch, Memory addend) {
  addend.base = scratch;
  emit_load(e, scratch, total);
  emit_lea(e, scratch, addend);  // unlike add, leaves the flags alone
  emit_store(e, total, scratch);
}

// The registers that some inserted code works in.
typedef struct {
  RegisterSet free, used, borrowed;
} Scratch;

static Register take_register(Emitter *e, Scratch *scratch) {
  Register taken = any_register(scratch->free & ~scratch->used);
  if (taken != NO_REGISTER) {
    scratch->used |= 1U << taken;
    return taken;
  }
  taken = (scratch->used | scratch->borrowed) >> BORROWED & 1 ? SECOND_BORROWED : BORROWED;
  scratch->borrowed |= 1U << taken;
  emit_spill(e, taken);  // to a GS slot: a push would overwrite the red zone
  return taken;
}

// Adds to the counter, if there is one, and to whatever adds up instructions.
static RegisterSet emit_additions(Emitter *e, const Memory *counter, const Arc *arc, RegisterSet dead) {
  int instructions = arc->instructions;
  Memory totals[2];
  size_t count = 0;
  Scratch scratch = {.free = dead};
  if (instructions && run.keeps_clock) totals[count++] = at_gs(offsetof(Thread, clock));
  if (instructions && run.follows_calls) {
    Register node = take_register(e, &scratch);
    emit_load_32(e, node, arc->is_frameless ? frameless_node() : running_node());
    totals[count++] = IN_NODE(node, instructions);
  }
  RegisterSet flags = instructions ? ALL_FLAGS : OTHER_FLAGS;
  if ((dead & flags) == flags) {
    scratch.used |= flags;
    if (counter) emit_inc(e, *counter);
    for (size_t i = 0; i < count; i++) emit_operate_memory(e, ADD, totals[i], 8, instructions);
  } else {
    Register sum = take_register(e, &scratch);
    if (counter) emit_add_through(e, *counter, sum, at(sum, 1));
    for (size_t i = 0; i < count; i++) emit_add_through(e, totals[i], sum, at(sum, instructions));
  }
  emit_restore(e, scratch.borrowed);
  return scratch.used;
}

RegisterSet emit_count(Emitter *e, const Arc *arc, RegisterSet dead) {
  if (!arc->counted) return 0;
  Memory counter = open_counter(e, arc->counter);
  RegisterSet used = emit_additions(e, &counter, arc, dead & ~(1U << counter.base & ALL_REGISTERS));
  close_counter(e);
  return used;
}

void emit_count_until_hot(Assembler *a, uint32_t threshold) {
  Emitter *e = a->e, *stubs = &cache.areas[AREA_STUBS];
  const Block *head = &a->graph->blocks[0];
  const Arc *body = &head->arcs[RAW_ARC_BODY];
  Memory counter = open_counter(e, body->counter);
  RegisterSet dead = assembler_dead_at(a, (Successor){head->address, 0});
  if ((dead & ALL_FLAGS) == ALL_FLAGS) {
    emit_inc(e, counter);
    emit_operate_memory(e, CMP, counter, 4, (int32_t)threshold);
    close_counter(e);
    emit_branch(e, IF_EQUAL, stubs->at);
    if (body->instructions) emit_additions(e, NULL, body, dead | PARKED);
  } else {
    bool borrows = !(dead & 1 << RCX);
    if (borrows) emit_move(e, R11, RCX);
    emit_add_through(e, counter, RCX, at(RCX, 1));
    close_counter(e);
    emit_lea(e, RCX, at(RCX, -(int32_t)threshold));
    emit_jump_if_rcx_zero(e, stubs->at);
    if (body->instructions) emit_additions(e, NULL, body, 1 << RCX | 1 << R10);
    if (borrows) emit_move(e, RCX, R11);
    if (borrows) emit_move(stubs, RCX, R11);
  }
  emit_exit(stubs, heap_reference(a->unit), cache.leave);
}

void emit_rep_start(Emitter *e) { emit_store(e, at_gs(offsetof(Thread, rep_count)), RCX); }

static void emit_add_rcx(Emitter *e, uint32_t counter) {
  emit_add_through(e, open_counter(e, counter), BORROWED, at_indexed(BORROWED, RCX, 0, 0));
  close_counter(e);
}

void emit_count_rcx(Emitter *e, uint32_t counter) {
  emit_spill(e, BORROWED);
  emit_add_rcx(e, counter);
  emit_unspill(e, BORROWED);
}

void emit_rep_end(Emitter *e, uint32_t counter, const Instruction *instruction) {
  emit_spill(e, RCX);
  emit_spill(e, BORROWED);
  emit_load(e, BORROWED, at_gs(offsetof(Thread, rep_count)));
  emit_not(e, RCX);
  emit_lea(e, RCX, at_indexed(BORROWED, RCX, 0, 1));  // before, less after
  if (instruction->traits & TRAIT_ADDRESS_32) emit_move_32(e, RCX, RCX);
  emit_add_rcx(e, counter);
  emit_unspill(e, BORROWED);
  emit_unspill(e, RCX);
}
