// Reads blocks from the target's memory, and records finished graphs in the raw file.
#include "engine/translate/graph.h"

#include <string.h>

#include "engine/cache/budget_tests.h"
#include "engine/calls/spots.h"
#include "engine/counters.h"
#include "engine/measure.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "engine/reuse/legacy.h"
#include "x86/operand.h"

Decoder *graph_decoder(void) {
  KEPT static Decoder *decoder;
  return decoder ? decoder : (decoder = decoder_new());
}

void graph_reset(Graph *graph, const CodeSpan *span) {
  graph->span = *span;
  graph->block_count = graph->instruction_count = graph->byte_count = graph->emitted_count = 0;
}

// Code that another thread may be writing is decoded from the copy. Other code is not, since that waits for the
// copying.
static DecodeResult fetch(const CodeSpan *span, TargetAddress address, uint8_t *copy, Instruction *instruction) {
  const uint8_t *original = (const uint8_t *)address;
  size_t size = span->limit - address;
  if (size >= MAX_INSTRUCTION_BYTES)
    memcpy(copy, original, size = MAX_INSTRUCTION_BYTES);
  else
    memcpy(copy, original, size);
  return decode(graph_decoder(), span->changeable ? copy : original, size, instruction);
}

static uint32_t note_of(const CodeSpan *span, Located source) {
  return place_measure ? place_measure->note(span, source) : 0;
}

DecodeResult graph_decode(const CodeSpan *span, TargetAddress address, struct Emulated *result) {
  DecodeResult decoded = fetch(span, address, result->bytes, &result->instruction);
  if (decoded == DECODE_OK) result->note = note_of(span, (Located){&result->instruction, result->bytes, address});
  result->mapping = span->id;
  return decoded;
}

bool instruction_is_emulated(const Instruction *instruction, uint32_t note) {
  return (instruction->flow >= FLOW_SYSCALL && instruction->flow != FLOW_TRAP) ||
         (instruction->traits & run.emulated_traits) || (note & NOTE_TAKEN_OVER);
}

static void find_dead(const Graph *graph, const Block *block, RegisterSet *dead) {
  unsigned barriers = TRAIT_POPS_FLAGS | (cache.precision >= PRECISION_FAULTS ? TRAIT_MAY_FAULT : 0);
  RegisterSet usable = cache.precision == PRECISION_STEPS ? 0 : ~(RegisterSet)(1 << RSP);
  if (graph->span.changeable) barriers |= TRAIT_STORES;  // what follows one is checked, and may be other code by then
  RegisterSet after = 0;
  for (size_t i = block->count; i-- > 0;) {
    const Instruction *instruction = &block->instructions[i];
    after = instruction->traits & barriers ? 0 : (after | instruction->kills) & ~instruction->reads & usable;
    dead[i] = after;
  }
}

static void add_arcs(Block *block) {
  Located last = block_last(block);
  block->flow = last.instruction->flow;
  block->arcs[RAW_ARC_BODY].exists = true;
  block->next = (Successor){block->address + block->size, OUTSIDE};
  block->taken =
      (Successor){flow_is_direct(block->flow) ? instruction_target(last.instruction, last.address) : 0, OUTSIDE};
  bool falls = block->flow == FLOW_NONE || block->flow == FLOW_TRAP;
  block->arcs[RAW_ARC_NEXT].exists = falls || flow_is_conditional(block->flow);
  block->arcs[RAW_ARC_TAKEN].exists = !falls;
}

Block *graph_read_block(Graph *graph, TargetAddress address, bool (*ends_before)(TargetAddress)) {
  if (graph->block_count == MAX_GRAPH_BLOCKS || address < graph->span.start) return NULL;
  Instruction *instructions = graph->instructions + graph->instruction_count;
  uint8_t *bytes = graph->bytes + graph->byte_count;
  size_t room = MAX_GRAPH_INSTRUCTIONS - graph->emitted_count, count = 0, size = 0;
  if (room > MAX_BLOCK_INSTRUCTIONS) room = MAX_BLOCK_INSTRUCTIONS;
  uint32_t first_note = 0, uses = 0;
  bool may_split = budget_is_tested(BUDGET_EXACT);
  TargetAddress next_function = spots_next_function(&graph->span, address);
  while (count < room && address + size < graph->span.end && address + size != next_function) {
    Instruction *instruction = &instructions[count];
    if (count && ends_before && ends_before(address + size)) break;
    if (count && may_split && budget_splits_at(address + size)) break;
    if (fetch(&graph->span, address + size, bytes + size, instruction) != DECODE_OK) break;
    uint32_t note = note_of(&graph->span, (Located){instruction, bytes + size, address + size});
    if (instruction_is_emulated(instruction, note) || (note && count)) break;
    first_note |= note;
    uses |= instruction->reads | instruction->writes;
    count++;
    size += instruction->length;
    if (instruction->flow != FLOW_NONE) break;
  }
  if (!count) return NULL;

  RegisterSet *dead = graph->dead + graph->instruction_count;
  graph->order[graph->block_count] = (uint16_t)graph->block_count;
  Block *block = &graph->blocks[graph->block_count++];
  *block = (Block){.address = address,
                   .size = (uint16_t)size,
                   .count = (uint16_t)count,
                   .bytes = bytes,
                   .instructions = instructions,
                   .dead = dead,
                   .note = first_note,
                   .uses = uses & PARKED};
  graph->instruction_count += count;
  graph->emitted_count += count;
  graph->byte_count += size;
  find_dead(graph, block, dead);
  add_arcs(block);
  const Instruction *last = block_last(block).instruction;
  if (flow_is_direct(last->flow)) entry_prefetch(block->taken.address);
  block->inlined = last->flow == FLOW_CALL && last->relative == 0;  // it only fetches its own address
  if (run.follows_calls && last->flow != FLOW_NONE && last->flow < FLOW_RETURN && !block->inlined)
    block->site = spots_site(&graph->span, block_last(block));
  if (block->arcs[RAW_ARC_NEXT].exists && block->next.address == next_function)
    block->fall_site = spots_site_of_fall(&graph->span, block_last(block));
  return block;
}

bool located_switches_stack(Located source) {
  unsigned traits = source.instruction->traits;
  if (!(traits & TRAIT_SWITCHES_STACK)) return false;
  return (traits & (TRAIT_LEA | TRAIT_RIP_RELATIVE)) != TRAIT_LEA || operand_memory(source).base != RSP;
}

bool instruction_switches_stack(const Block *block, size_t index) {
  const Instruction *instruction = &block->instructions[index];
  if (!(instruction->traits & TRAIT_SWITCHES_STACK)) return false;
  const uint8_t *bytes = block->bytes;
  for (size_t i = 0; i < index; i++) bytes += block->instructions[i].length;
  return located_switches_stack((Located){instruction, bytes, 0});
}

bool block_switches_stack(const Block *block) {
  for (size_t i = 0; i < block->count; i++)
    if (instruction_switches_stack(block, i)) return true;
  return block->note & NOTE_NEW_STACK;
}

Block *graph_copy_block(Graph *graph, const Block *block) {
  if (graph->block_count == MAX_GRAPH_BLOCKS || graph->emitted_count + block->count > MAX_GRAPH_INSTRUCTIONS)
    return NULL;
  graph->emitted_count += block->count;
  graph->blocks[graph->block_count] = *block;
  return &graph->blocks[graph->block_count++];
}

static uint32_t number_counters(Graph *graph) {
  uint32_t count = 0;
  for (Block *block = graph->blocks; block < graph->blocks + graph->block_count; block++)
    for (RawArc arc = 0; arc < RAW_ARC_KINDS; arc++) count += block->arcs[arc].counted;
  uint32_t first = counters_new(count), next = first;
  for (Block *block = graph->blocks; block < graph->blocks + graph->block_count; block++)
    for (RawArc arc = 0; arc < RAW_ARC_KINDS; arc++)
      if (block->arcs[arc].counted) block->arcs[arc].counter = next++;
  return first;
}

static RawBlock raw_block_of(const Block *block, TargetAddress base) {
  RawBlock result = {.offset = (uint32_t)(block->address - base),
                     .size = block->size,
                     .taken = block_flows_to(block, RAW_ARC_TAKEN),
                     .next = block->arcs[RAW_ARC_NEXT].exists ? block->next.block : OUTSIDE};
  for (RawArc arc = 0; arc < RAW_ARC_KINDS; arc++) {
    result.arcs |= (uint8_t)(block->arcs[arc].exists << arc);
    result.counted |= (uint8_t)(block->arcs[arc].counted << arc);
  }
  return result;
}

Unit *graph_record(Graph *graph, Entry *entry, UnitKind kind) {
  size_t count = graph->block_count, size = sizeof(RawUnit) + count * sizeof(RawBlock);
  Unit *unit = arena_allocate(&cache.arena, sizeof *unit + count * sizeof(UnitBlock));
  *unit = (Unit){.reason = EXIT_HOT,
                 .kind = kind,
                 .changeable = graph->span.changeable,
                 .entry = heap_reference(entry),
                 .base = entry->address,
                 .first_counter = number_counters(graph),
                 .block_count = (uint16_t)count};
  for (size_t i = 0; i < count; i++) {
    if (graph->blocks[i].address < unit->base) unit->base = graph->blocks[i].address;
    size += graph->blocks[i].size + graph->blocks[i].count * sizeof(RawStep);
  }

  RawUnit *record = raw_writer_reserve(&raw, RAW_UNIT, size);
  record->base = unit->base;
  record->mapping = graph->span.id;
  record->first_counter = unit->first_counter;
  record->block_count = (uint16_t)count;
  record->has_steps = true;
  uint8_t *bytes = (uint8_t *)(record->blocks + count);
  for (size_t i = 0; i < count; i++) {
    const Block *block = &graph->blocks[i];
    record->blocks[i] = raw_block_of(block, unit->base);
    unit->blocks[i] = (UnitBlock){(uint32_t)(block->address - unit->base), block->size, (uint8_t)block->flow,
                                  block->callee, block_last(block).instruction->relative};
    RawStep *step = mempcpy(bytes, block->bytes, block->size);
    for (const Instruction *each = block->instructions; each < block->instructions + block->count; each++)
      *step++ = (RawStep){each->length, each->flow};
    bytes = (uint8_t *)step;
  }
  raw_writer_publish(&raw, &record->record, size);
  if ((unit->lasts = graph->span.id & RAW_MAPPING_LASTS)) legacy_keep(&record->record);
  return unit;
}

Unit *graph_record_emulated(Graph *graph, Entry *entry, const struct Emulated *emulated) {
  Block *block = &graph->blocks[0];
  *block = (Block){.address = entry->address,
                   .size = emulated->instruction.length,
                   .count = 1,
                   .bytes = emulated->bytes,
                   .instructions = &emulated->instruction};
  graph->block_count = 1;
  add_arcs(block);
  block->arcs[RAW_ARC_ENTRY].exists = block->arcs[RAW_ARC_BODY].counted = true;
  Unit *unit = graph_record(graph, entry, UNIT_EMULATED);
  unit->emulated = arena_copy(&cache.arena, emulated, sizeof *emulated);
  return unit;
}
