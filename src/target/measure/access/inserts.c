// Divides a block into stretches and groups, and notes how far ahead or behind the cursor is at each instruction.
#include "measure/access/inserts.h"

#include "base/search.h"
#include "measure/access/data.h"
#include "measure/access/plugins.h"
#include "measure/access/stream.h"
#include "measure/access/values.h"

// From this instruction of a block on, so many more records are complete than the cursor says.
typedef struct {
  uint32_t unit;  // its first counter
  uint16_t block, offset;
  int32_t records;
} Correction;

static VECTOR(Correction) corrections;  // by unit

// The block that is being translated. Positions are in records, from the cursor at the start of the stretch.
static struct {
  Step steps[MAX_BLOCK_INSTRUCTIONS];
  size_t stretch_end, group_end;  // the index of the first instruction after each
  size_t written, complete, total;
  int correction;
  HeapReference called_out;  // the current step, if it has callouts
} block;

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

static void begin_block(const Assembler *a) {
  for (size_t i = 0, offset = 0; i < a->block->count; offset += a->block->instructions[i++].length) {
    Located source = {&a->block->instructions[i], a->block->bytes + offset, a->block->address + offset};
    block.steps[i] = inserts_describe(source, a->graph->span.id);
  }
  block.stretch_end = block.group_end = 0;
  block.correction = 0;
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
  block.written = block.complete = block.total = 0;
  size_t end = a->index;
  do block.total += appends_of(&block.steps[end], appends);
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

// Returns how many records the group has, and the registers that they need. That leaves some to borrow.
static size_t form_group(size_t index, Append *appends, RegisterSet *needed) {
  enum { MOST_NEEDED = 8 };
  Foresight foresight = {0};
  size_t count = 0;
  for (; index < block.stretch_end && __builtin_popcount(*needed) <= MOST_NEEDED; index++) {
    const Accesses *accesses = &block.steps[index].accesses;
    size_t more = appends_of(&block.steps[index], appends + count), known = 0;
    while (known < more && foresee(&foresight, &appends[count + known])) known++;
    if (known < more) break;
    for (; more; more--) *needed |= append_registers(&appends[count++]);
    foresight.unknown |= accesses->changes;
    if (accesses->stepped != NO_REGISTER) foresight.steps[accesses->stepped] += accesses->step;
  }
  block.group_end = index;
  return count;
}

static void emit_group(Assembler *a) {
  static Append appends[MAX_BLOCK_INSTRUCTIONS * MAX_STEP_RECORDS];
  RegisterSet needed = 0;
  size_t count = form_group(a->index, appends, &needed);
  bool is_first = !block.written;
  Borrowed borrowed = emit_open_buffer(a->e, 2, needed, assembler_scratch(a), is_first);
  a->dirty |= borrowed.loan.used_dead;
  for (size_t i = 0; i < count; i++) emit_append(a->e, &borrowed, &appends[i], block.written++);
  if (is_first) emit_first_node(a->e, &borrowed);
  emit_close_buffer(a->e, &borrowed, block.written == block.total ? block.total : 0);
}

// Returns the correction for a thread that leaves before the instruction completes.
static int emit_addresses(Assembler *a) {
  Append appends[MAX_STEP_RECORDS];
  size_t count = appends_of(&block.steps[a->index], appends);
  if (a->index >= block.stretch_end) begin_stretch(a);
  if (count && a->index >= block.group_end) emit_group(a);
  int correction = (int)block.complete - (int)(block.written == block.total ? block.total : 0);
  block.complete += count;
  return correction;
}

static void emit_before(Assembler *a, Located instruction) {
  (void)instruction;
  if (!a->index) begin_block(a);
  const Step *step = &block.steps[a->index];
  if (step->accesses.is_atomic) emit_callout(a->e, stream_publish, 0);
  int correction = 0;
  block.called_out = needs_callouts(step) ? heap_reference(arena_copy(&cache.arena, step, sizeof *step)) : 0;
  if (block.called_out) {
    reach_prepare(step);
    emit_callout(a->e, reach_before, block.called_out);
  } else {
    correction = records_have_values ? -(int)values_emit_before(a, step) : emit_addresses(a);
  }
  if (correction == block.correction) return;
  block.correction = correction;
  VECTOR_PUSH(&corrections,
              (Correction){a->unit->first_counter, graph_index(a->graph, a->block), a->offset, correction});
}

static void emit_after(Assembler *a, Located instruction) {
  (void)instruction;
  if (block.called_out)
    emit_callout(a->e, reach_after, block.called_out);
  else if (records_have_values)
    values_emit_after(a, &block.steps[a->index]);
}

static int correction_at(const Unit *unit, uint16_t block_index, uint16_t offset) {
  size_t low = SEARCH(i, 0, corrections.count, corrections.items[i].unit < unit->first_counter);
  int records = 0;
  for (; low < corrections.count && corrections.items[low].unit == unit->first_counter; low++)
    if (corrections.items[low].block == block_index && corrections.items[low].offset <= offset)
      records = corrections.items[low].records;
  return records;
}

static void cut(Thread *thread, const Unit *unit, const Point *point, uint16_t offset) {
  if (point->kind == POINT_AFTER || values_own_point(point)) return;
  stream_correct(thread, correction_at(unit, point->block, offset));
  reach_cut(thread);
}

static void cache_flushed(void) { corrections.count = 0; }

const Measure ACCESS_INSERTS = {
    .cache_flushed = cache_flushed, .emit_before = emit_before, .emit_after = emit_after, .cut = cut};
