// Divides a block into stretches and groups, and notes how far ahead or behind the cursor is at each instruction.
#include "measure/access/inserts.h"

#include <sys/param.h>

#include "base/search.h"
#include "engine/reuse/kept.h"
#include "measure/access/clusters.h"
#include "measure/access/data.h"
#include "measure/access/guard_code.h"
#include "measure/access/plugins.h"
#include "measure/access/stream.h"
#include "measure/access/values.h"

// From this instruction of a block on, so many more records are complete than the cursor says. Clusters
// count as complete once they are written.
typedef struct {
  uint32_t unit;  // its first counter
  uint16_t block, offset;
  int16_t records, clusters;  // the second is how many the stretch has written
  Guard guard;                // of the stretch, or 0
} Correction;

KEPT static VECTOR(Correction) corrections;  // by unit

// A block tests the buffer's room only if more records than this may have been appended since the last test.
enum { MOST_UNTESTED = 256, UNKNOWN = MOST_UNTESTED + 1 };
_Static_assert((MOST_UNTESTED + MAX_BLOCK_INSTRUCTIONS * MAX_STEP_RECORDS) * sizeof(Record) <= STREAM_SLACK_BYTES,
               "the longest stretch must fit");

static size_t untested_at[MAX_GRAPH_BLOCKS];  // for the unit that is being translated

// The block that is being translated. Positions are in records, from the cursor at the start of the stretch.
static struct {
  Step steps[MAX_BLOCK_INSTRUCTIONS];
  bool is_covered[MAX_BLOCK_INSTRUCTIONS];  // its records have been written
  size_t stretch_end;                       // the index of the first instruction after it
  size_t written, complete;
  size_t uncovered;  // accesses
  size_t untested;
  bool has_guards;  // then each group is a stretch
  Guard guard;
  Correction correction;
  HeapReference called_out;  // the current step, if it has callouts
} block;

static bool forms_clusters(void) { return !run.plan.has_tools; }

Step inserts_describe(Located source, uint32_t mapping) {
  Step step = {.address = source.address, .length = source.instruction->length};
  accesses_of(source, &step.accesses);
  step.interest = plugins_choose(source, &step.accesses);
  if (data_is_on()) {
    step.interest.reads |= FOR_DATA;
    step.interest.writes |= FOR_DATA;
  }
  unsigned kinds = 0;
  for (size_t i = 0; i < step.accesses.count; i++) kinds |= step.accesses.operands[i].kinds;
  if (!(kinds & ACCESS_READ)) step.interest.reads = 0;
  if (!(kinds & ACCESS_WRITE)) step.interest.writes = 0;
  if (step.interest.reads || step.interest.writes || step.interest.executions)
    step.place = windows_place(source.address, mapping);
  return step;
}

static void note_branches(const Assembler *a) {
  const Entry *entry = heap_pointer(a->unit->entry);
  if (a->block->address == entry->address && (entry->wanted & ~(1U << PORT_JUMP))) windows_start_block(entry->address);
  if (a->block->flow != FLOW_NONE) windows_start_block(a->block->next.address);
  if (flow_is_direct(a->block->flow)) windows_start_block(a->block->taken.address);
}

// Tells a block's successors how many records may be untested. With `passed`, only those that have been.
static void pass_on(const Block *from, size_t untested, const bool *passed) {
  for (RawArc arc = RAW_ARC_TAKEN; arc <= RAW_ARC_NEXT; arc++) {
    uint16_t to = block_successor(from, arc)->block;
    if (to == OUTSIDE || (passed && !passed[to])) continue;
    untested_at[to] = MAX(untested_at[to], from->flow <= FLOW_JUMP ? untested : UNKNOWN);
  }
}

// Nothing is known at an entry, or where a loop closes.
static void begin_unit(const Graph *graph) {
  bool passed[MAX_GRAPH_BLOCKS] = {0};
  for (size_t i = 0; i < graph->block_count; i++)
    untested_at[i] = !i || graph->blocks[i].arcs[RAW_ARC_ENTRY].exists ? UNKNOWN : 0;
  for (size_t position = 0; position < graph->block_count; position++) {
    passed[graph->order[position]] = true;
    pass_on(&graph->blocks[graph->order[position]], UNKNOWN, passed);
  }
}

static void begin_block(const Assembler *a) {
  if (a->block == a->graph->blocks) begin_unit(a->graph);
  block.has_guards = forms_clusters() && guard_code_suits(a);
  for (size_t i = 0, offset = 0; i < a->block->count; offset += a->block->instructions[i++].length) {
    Located source = {&a->block->instructions[i], a->block->bytes + offset, a->block->address + offset};
    block.steps[i] = inserts_describe(source, a->graph->span.id);
    block.is_covered[i] = false;
  }
  block.stretch_end = 0;
  block.untested = untested_at[graph_index(a->graph, a->block)];
  block.correction = (Correction){0};
  if (plugin_count) note_branches(a);
}

static bool needs_callouts(const Step *step) {
  const Accesses *accesses = &step->accesses;
  if (accesses->sets_fs || (accesses->reach == REACH_REPEATED && step->interest.executions)) return true;
  if (!step->interest.reads && !step->interest.writes) return false;
  bool is_wide =
      accesses->operands[0].size > MAX_INLINE_VALUE_BYTES || accesses->operands[1].size > MAX_INLINE_VALUE_BYTES;
  return accesses->reach != REACH_WHOLE || (records_have_values && is_wide);
}

// After a trap landing, the cursor must be right with no correction.
static void begin_stretch(const Assembler *a) {
  Append appends[MAX_STEP_RECORDS];
  block.written = block.complete = block.uncovered = block.guard = 0;
  size_t end = a->index;
  do block.uncovered += appends_of(&block.steps[end], appends);
  while (!(a->block->instructions[end++].traits & TRAIT_POPS_FLAGS) && end < a->block->count &&
         !block.steps[end].accesses.is_atomic && !needs_callouts(&block.steps[end]));
  block.stretch_end = end;
}

// How the registers will differ from what they are at the start of a group.
typedef struct {
  RegisterSet unknown;
  int64_t steps[NO_REGISTER + 1];
} Foresight;

// Restates the address in terms of the registers at the start of the group, if it can.
static bool foresee(const Foresight *foresight, Append *append) {
  Memory *memory = &append->operand.memory;
  if (append_registers(append) & foresight->unknown) return false;
  if (!append_registers(append)) return true;
  memory->displacement += foresight->steps[memory->base] + foresight->steps[memory->index] * (1 << memory->scale_log2);
  return fits_int32((uint64_t)memory->displacement);
}

// Gives the accesses whose addresses are known at this instruction, and the registers that they need. That leaves some
// to borrow. They end at the first that is not known, unless they will form clusters with no guard.
static size_t form_group(size_t index, Foreseen *group, RegisterSet *needed) {
  enum { MOST_NEEDED = 8 };
  Foresight foresight = {0};
  size_t count = 0;
  for (; index < block.stretch_end && __builtin_popcount(*needed) <= MOST_NEEDED; index++) {
    const Step *step = &block.steps[index];
    Append appends[MAX_STEP_RECORDS];
    size_t more = block.is_covered[index] ? 0 : appends_of(step, appends), known = 0;
    while (known < more && foresee(&foresight, &appends[known])) known++;
    if (known < more && (!forms_clusters() || block.has_guards)) break;
    block.is_covered[index] |= known == more;
    for (size_t i = 0; known == more && i < more; i++) {
      *needed |= append_registers(&appends[i]);
      group[count++] = (Foreseen){appends[i], step->address};
    }
    foresight.unknown |= step->accesses.changes;
    if (step->accesses.stepped != NO_REGISTER) foresight.steps[step->accesses.stepped] += step->accesses.step;
  }
  if (block.has_guards) {
    block.stretch_end = index;
    block.uncovered = count;
  }
  return count;
}

static void emit_group(Assembler *a) {
  static Foreseen group[MAX_BLOCK_INSTRUCTIONS * MAX_STEP_RECORDS];
  static Append appends[COUNT_OF(group)];
  RegisterSet needed = 0;
  size_t count = form_group(a->index, group, &needed);
  block.uncovered -= count;
  if (forms_clusters())
    count = clusters_form(group, count, appends);
  else
    for (size_t i = 0; i < count; i++) appends[i] = group[i].append;
  block.guard = block.has_guards ? guard_code_emit(a, appends, count, needed) : 0;
  if (block.guard) {
    block.untested += block.written = count;
    return;
  }
  bool tests_room = !block.written && block.untested > MOST_UNTESTED;
  block.untested = (tests_room ? 0 : block.untested) + count;
  Borrowed borrowed = emit_open_buffer(a->e, 2, needed, assembler_scratch(a), tests_room);
  a->dirty |= borrowed.loan.used_dead;
  for (size_t i = 0; i < count; i++) emit_append(a->e, &borrowed, &appends[i], block.written + i);
  emit_nodes(a->e, &borrowed, appends, count, block.written);
  block.written += count;
  emit_close_buffer(a->e, &borrowed, block.uncovered ? 0 : block.written);
}

// Returns the correction for a thread that leaves before the instruction completes.
static Correction emit_addresses(Assembler *a) {
  Append appends[MAX_STEP_RECORDS];
  size_t count = appends_of(&block.steps[a->index], appends);
  if (a->index >= block.stretch_end) begin_stretch(a);
  if (count && !block.is_covered[a->index]) emit_group(a);
  size_t clusters = forms_clusters() ? block.written : 0, complete = forms_clusters() ? clusters : block.complete;
  block.complete += count;
  return (Correction){
      .records = (int16_t)(complete - (block.uncovered ? 0 : block.written)), (int16_t)clusters, block.guard};
}

static void emit_before(Assembler *a, Located instruction) {
  (void)instruction;
  if (!a->index) begin_block(a);
  const Step *step = &block.steps[a->index];
  if (step->accesses.is_atomic) emit_callout(a->e, stream_publish, 0);
  Correction correction = {0};
  block.called_out = needs_callouts(step) ? heap_reference(arena_copy(&cache.arena, step, sizeof *step)) : 0;
  if (block.called_out) {
    reach_prepare(&step->accesses);
    emit_callout(a->e, reach_before, block.called_out);
    block.untested = UNKNOWN;
  } else if (records_have_values) {
    correction.records = (int16_t)-values_emit_before(a, step);
  } else {
    correction = emit_addresses(a);
  }
  if (a->index + 1 == a->block->count) pass_on(a->block, block.untested, NULL);
  if (correction.records == block.correction.records && correction.clusters == block.correction.clusters &&
      correction.guard == block.correction.guard)
    return;
  correction.unit = a->unit->first_counter;
  correction.block = graph_index(a->graph, a->block);
  correction.offset = a->offset;
  VECTOR_PUSH(&corrections, block.correction = correction);
}

static void emit_after(Assembler *a, Located instruction) {
  (void)instruction;
  if (block.called_out)
    emit_callout(a->e, reach_after, block.called_out);
  else if (records_have_values)
    values_emit_after(a, &block.steps[a->index]);
}

static Correction correction_at(const Unit *unit, uint16_t block_index, uint16_t offset) {
  size_t low = SEARCH(i, 0, corrections.count, corrections.items[i].unit < unit->first_counter);
  Correction found = {0};
  for (; low < corrections.count && corrections.items[low].unit == unit->first_counter; low++)
    if (corrections.items[low].block == block_index && corrections.items[low].offset <= offset)
      found = corrections.items[low];
  return found;
}

static void cut(Thread *thread, const Unit *unit, const Point *point, uint16_t offset) {
  if (point->kind == POINT_AFTER || values_own_point(point)) return;
  Correction correction = correction_at(unit, point->block, offset);
  stream_correct(thread, correction.records);
  if (correction.clusters)
    stream_take_back(thread, (size_t)correction.clusters, correction.guard,
                     unit_block_address(unit, point->block) + offset);
  reach_cut(thread);
}

static void cache_flushed(void) { corrections.count = 0; }

const Measure ACCESS_INSERTS = {
    .cache_flushed = cache_flushed, .emit_before = emit_before, .emit_after = emit_after, .cut = cut};
