// Writes a graph's blocks in order, with their counters and branches.
#include "engine/translate/assemble.h"

#include <assert.h>

#include "engine/cache/budget_tests.h"
#include "engine/cache/lookup.h"
#include "engine/calls/code.h"
#include "engine/counters.h"
#include "engine/measure.h"
#include "engine/translate/checks.h"
#include "engine/translate/clock.h"
#include "engine/translate/counting.h"
#include "engine/translate/exit_tests.h"
#include "engine/translate/operands.h"
#include "engine/translate/parking.h"
#include "engine/translate/transfers.h"

enum { LOOP_ALIGNMENT = 32, HOT_ALIGNMENT = 16 };

static SpotId site_of(const Block *block, RawArc arc) { return arc == RAW_ARC_TAKEN ? block->site : block->fall_site; }

// Counts an arc that leads outside, and links it.
static void assemble_exit(Assembler *a, Emitter *e, const Block *block, RawArc arc) {
  emit_park(e, block->held);
  emit_count(e, &block->arcs[arc], PARKED);
  if (site_of(block, arc)) calls_emit_site(e, site_of(block, arc));
  emit_align_patch(e, branch_opcode_size(ALWAYS));
  entry_link(entry_get(block_successor(block, arc)->address), site_of(block, arc) ? PORT_TAIL : PORT_JUMP,
             emit_branch(e, ALWAYS, NULL), heap_reference(a->unit));
}

static void assemble_edge(Assembler *a, const Block *block, RawArc arc) {
  Successor to = *block_successor(block, arc);
  if (to.block == OUTSIDE) {
    assemble_exit(a, a->e, block, arc);
    return;
  }
  RegisterSet held = assembler_held_at(a, to);
  emit_park(a->e, block->held & ~held);
  emit_count(a->e, &block->arcs[arc], assembler_dead_at(a, to) | (PARKED & ~(block->held & held)));
  emit_unpark(a->e, held & ~block->held);
  assembler_go(a, to);
}

static void assemble_conditional_edge(Assembler *a, Condition condition, RawArc arc) {
  const Block *block = a->block;
  if (!block->arcs[arc].counted && !site_of(block, arc) &&
      block->held == assembler_held_at(a, *block_successor(block, arc))) {
    assembler_branch(a, condition, *block_successor(block, arc));
  } else if (block->arcs[arc].weight > 0 || block_successor(block, arc)->block != OUTSIDE) {
    VECTOR_PUSH(&a->later, (Later){LATER_EDGE, emit_branch(a->e, condition, NULL), block, arc});
  } else {
    emit_branch(a->e, condition, cache.areas[AREA_STUBS].at);
    assemble_exit(a, &cache.areas[AREA_STUBS], block, arc);
  }
}

// Whether the taken side of a branch is the one to follow it in the cache.
static bool falls_to_taken(const Assembler *a) {
  const Block *block = a->block;
  uint16_t following = a->following ? graph_index(a->graph, a->following) : MAX_GRAPH_BLOCKS;
  if (block->next.block == following || block->taken.block == following) return block->next.block != following;
  const Arc *taken = &block->arcs[RAW_ARC_TAKEN], *next = &block->arcs[RAW_ARC_NEXT];
  return taken->counted != next->counted ? taken->counted : taken->weight < next->weight;
}

static void assemble_branch(Assembler *a, Located last) {
  if (a->block->flow == FLOW_COUNT_BRANCH) {
    CacheAddress taken = emit_count_branch(a->e, last.bytes, last.instruction);
    CacheAddress not_taken = emit_short_branch(a->e, ALWAYS);
    emit_label(a->e, taken);
    assemble_conditional_edge(a, ALWAYS, RAW_ARC_TAKEN);
    emit_label(a->e, not_taken);
    assemble_edge(a, a->block, RAW_ARC_NEXT);
    return;
  }
  bool is_taken = a->block->arcs[RAW_ARC_TAKEN].exists;
  if (is_taken != a->block->arcs[RAW_ARC_NEXT].exists) {  // it is expected to go only one way
    emit_branch(a->e, condition_of(last.bytes, last.instruction) ^ is_taken, cache.areas[AREA_STUBS].at);
    unit_emit_cut_exit(&cache.areas[AREA_STUBS], a->unit, assembler_place(a, POINT_CLEAN, 0), EXIT_STALE);
    assemble_edge(a, a->block, is_taken ? RAW_ARC_TAKEN : RAW_ARC_NEXT);
    return;
  }
  bool inverted = falls_to_taken(a);
  assemble_conditional_edge(a, condition_of(last.bytes, last.instruction) ^ inverted,
                            inverted ? RAW_ARC_NEXT : RAW_ARC_TAKEN);
  assemble_edge(a, a->block, inverted ? RAW_ARC_TAKEN : RAW_ARC_NEXT);
}

static void assemble_rep(Assembler *a, Located source) {
  uint32_t counter = counters_new_tally(RAW_TALLY_REP_ITERATIONS, source.address, a->graph->span.id);
  emit_rep_start(a->e);
  CacheAddress start = a->e->at;
  if (source.instruction->traits & TRAIT_GS_OPERAND) {
    operands_copy(a, source, true);
  } else {
    emit_bytes(a->e, source.bytes, source.instruction->length);
    assembler_mark(a, start, POINT_REP, (uint16_t)(counter - a->unit->first_counter));
  }
  emit_rep_end(a->e, counter, source.instruction);
}

// After these the processor may trap, and report the address that follows.
static void assemble_trap_landing(Assembler *a, const Instruction *instruction) {
  a->index++;
  a->offset += instruction->length;
  CacheAddress start = a->e->at;
  emit_nops(a->e, 1);  // a trap flag that popf has just set traps one instruction later
  emit_nops(a->e, 1);
  assembler_mark(a, start, POINT_AFTER, 0);
  a->index--;
  a->offset -= instruction->length;
}

static Located current_instruction(const Assembler *a) {
  const Block *block = a->block;
  return (Located){&block->instructions[a->index], block->bytes + a->offset, block->address + a->offset};
}

static void assemble_instruction(Assembler *a) {
  const Block *block = a->block;
  Located source = current_instruction(a);
  Flow flow = source.instruction->flow;
  unsigned traits = source.instruction->traits;
  parking_load(a, source.instruction->reads);
  a->dirty &= block->dead[a->index];
  if (flow == FLOW_NONE || flow == FLOW_TRAP) {
    bool loads_stack = run.follows_calls && instruction_switches_stack(block, a->index);
    if (loads_stack) calls_emit_before_stack_load(a->e);
    if (traits & TRAIT_REP)
      assemble_rep(a, source);
    else if (!(traits & TRAIT_NOP) || a->unit->kind != UNIT_HOT || block->count == 1)
      operands_copy(a, source, false);
    parking_store(a);
    if (loads_stack) {
      calls_emit_stack_load(a->e, any_register(PARKED & ~a->held));
      a->loaded &= a->held;
    }
    if (measures_emit_after) {
      parking_load(a, block->uses);
      MEASURES_TELL(emit_after, a, source);
    }
    if (flow == FLOW_TRAP || (traits & TRAIT_POPS_FLAGS)) assemble_trap_landing(a, source.instruction);
    if (a->index + 1 == block->count) assemble_edge(a, block, RAW_ARC_NEXT);
    return;
  }
  CacheAddress start = a->e->at;
  size_t point_count = a->points.count;
  Point last_point = point_count ? a->points.items[point_count - 1] : (Point){0};
  assembler_mark_start(a);
  if (flow == FLOW_JUMP)
    assemble_edge(a, block, RAW_ARC_TAKEN);
  else if (flow_is_conditional(flow))
    assemble_branch(a, source);
  else
    transfer_assemble(a);
  if (a->e->at != start) return;
  a->points.count = point_count;  // a jump to the following block takes no code, and so has no point
  if (point_count) a->points.items[point_count - 1] = last_point;
}

static void assemble_block(Assembler *a, Block *block, bool counted_already) {
  if (block->starts_loop) emit_nops(a->e, -(uintptr_t)a->e->at % LOOP_ALIGNMENT);
  block->code = a->e->at;
  if (a->spilled && block->only_source != graph_index(a->graph, a->block)) a->spilled = 0;
  a->block = block;
  a->run_end = NULL;
  a->offset = 0;
  a->loaded = a->held = block->held;
  a->past_body = counted_already || !block->arcs[RAW_ARC_BODY].counted;
  a->dirty = block->entered_dirty || block->arcs[RAW_ARC_ENTRY].exists ? ~(RegisterSet)0 : 0;
  size_t count_at = a->past_body ? block->count : counting_position(block);
  bool tests_loops = budget_is_tested(BUDGET_AT_LOOP);
  for (a->index = 0; a->index < block->count; a->offset += block->instructions[a->index++].length) {
    a->dirty &= block->dead[a->index];
    if (a->index == 0 && budget_is_tested(BUDGET_EXACT)) exit_test_block_budget(a);
    if (measures_emit_before) {
      parking_load(a, block->uses);
      MEASURES_TELL(emit_before, a, current_instruction(a));
    }
    if (a->graph->span.changeable && checks_are_due(a)) checks_assemble(a);
    if (tests_loops) exit_test_loop_budget(a, current_instruction(a));
    if (time_measure && time_measure->emit_mark)
      time_measure->emit_mark(a->e, &a->graph->span, block->address + a->offset);
    if (a->index == count_at) {
      RegisterSet used = emit_count(a->e, &block->arcs[RAW_ARC_BODY], block->dead[a->index] | (PARKED & ~a->held));
      a->dirty |= used;
      a->loaded &= ~used | a->held;
      a->past_body = true;
    }
    if (model_measure) {
      parking_load(a, block->uses);
      model_measure->emit_certain(a, current_instruction(a));
    }
    assemble_instruction(a);
    a->spilled &= ~(RegisterSet)block->instructions[a->index].writes;
  }
}

static void assemble_later(Assembler *a) {
  a->following = NULL;
  for (size_t i = 0; i < a->later.count; i++) {
    Later later = a->later.items[i];
    patch_branch(later.displacement, later.kind == LATER_JUMP ? later.block->code : a->e->at);
    if (later.kind == LATER_EDGE) assemble_edge(a, later.block, later.arc);
  }
}

static void assemble_blocks(Assembler *a, uint32_t hot_threshold) {
  Graph *graph = a->graph;
  const Block *head = &graph->blocks[0];
  if (hot_threshold)
    emit_count_until_hot(a, hot_threshold);
  else
    emit_count(a->e, &head->arcs[RAW_ARC_ENTRY], assembler_dead_at(a, (Successor){head->address, 0}) | PARKED);
  emit_unpark(a->e, head->held);
  for (size_t position = 0; position < graph->block_count; position++) {
    Block *block = &graph->blocks[graph->order[position]];
    if (block->absorbed) continue;
    size_t next = position + 1;
    while (next < graph->block_count && graph->blocks[graph->order[next]].absorbed) next++;
    a->following = next < graph->block_count ? &graph->blocks[graph->order[next]] : NULL;
    assemble_block(a, block, block == head && hot_threshold);
  }
  assemble_later(a);
}

typedef struct {
  CacheAddress code[PORT_COUNT];
  CacheAddress miss[PORT_COUNT];
} Ports;

static void write_port(Emitter *e, const Entry *entry, Port port, RegisterSet dead, Ports *ports) {
  ports->code[port] = e->at;
  ports->miss[port] = emit_port(e, entry, port, dead);
}

static void open_ports(Entry *entry, const Ports *ports) {
  for (Port port = 0; port < PORT_COUNT; port++) {
    if (ports->miss[port])
      lookup_insert(entry, port, ports->code[port], ports->miss[port]);
    else if (ports->code[port])
      entry_set_port(entry, port, ports->code[port]);
  }
}

Unit *assemble(Graph *graph, Entry *entry, UnitKind kind, uint32_t hot_threshold) {
  static Assembler a;
  Emitter *e = a.e = &cache.areas[kind == UNIT_HOT ? AREA_HOT : AREA_TRACES];
  Unit *unit = a.unit = graph_record(graph, entry, kind);
  if (clock_is_planned()) clock_plan(graph);
  if (graph->span.changeable) checks_plan(graph);
  a.graph = graph;
  a.spilled = 0;
  a.points.count = a.later.count = 0;
  if (kind == UNIT_HOT) emit_nops(e, -(uintptr_t)e->at % HOT_ALIGNMENT);
  unit->code = cache_offset(e->at);

  // The port that was wanted last falls into the head, and any others follow the unit.
  Ports ports = {0};
  RegisterSet dead = assembler_dead_at(&a, (Successor){entry->address, 0});
  if (entry->first_port != PORT_JUMP) write_port(e, entry, entry->first_port, dead, &ports);
  ports.code[PORT_JUMP] = e->at;
  assemble_blocks(&a, hot_threshold);
  for (Port port = 0; port < PORT_COUNT; port++) {
    if (!(entry->wanted >> port & 1) || ports.code[port]) continue;
    write_port(e, entry, port, dead, &ports);
    emit_branch(e, ALWAYS, ports.code[PORT_JUMP]);
  }
  assert(!e->overflowed && !cache.areas[AREA_STUBS].overflowed);

  unit->point_count = (uint32_t)a.points.count;
  unit->points = arena_copy(&cache.arena, a.points.items, a.points.count * sizeof(Point));
  unit_register(unit);
  __atomic_store_n(&entry->unit, heap_reference(unit), __ATOMIC_RELEASE);
  open_ports(entry, &ports);
  return unit;
}

void assemble_port(Entry *entry, Port port) {
  Emitter *e = &cache.areas[entry_unit(entry)->kind == UNIT_HOT ? AREA_HOT : AREA_TRACES];
  Ports ports = {0};
  write_port(e, entry, port, 0, &ports);
  emit_branch(e, ALWAYS, entry_destination(entry, PORT_JUMP));
  open_ports(entry, &ports);
}
