// Divides each unit into groups of blocks, in the order of its code. A block that control may reach from outside its
// group looks up the running node's row, and the others count into the same one. A block that is cut takes one from the
// stretch that is left.
#include "measure/path_blocks.h"

#include <sys/param.h>

#include "engine/callout.h"
#include "engine/calls/code.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "engine/reuse/legacy.h"
#include "engine/translate/assembler.h"
#include "measure/loan.h"
#include "measure/path_rows.h"

#define IN_INDEX(field) (THREAD_PATH_BLOCKS + offsetof(RowIndex, field))
#define IN_ROW(row, field) in_gs(at(row, (int32_t)offsetof(RawRow, field)))

typedef struct {
  const Group *group;
  uint32_t index;
  bool looks_up;
} Member;

static Member members[MAX_GRAPH_BLOCKS];  // of the unit that is being translated, by block
KEPT static uint32_t last_group;
KEPT static Map mappings;  // by a unit's first counter

static Group new_group(const RawStretch *stretches, size_t count, bool lasts) {
  size_t size = count * sizeof *stretches;
  RawStretches *record = raw_writer_reserve(&raw, RAW_STRETCHES, sizeof *record + size);
  *record = (RawStretches){record->record, RAW_STRETCH_GROUP, ++last_group, .size = (uint32_t)size};
  memcpy(record->bytes, stretches, size);
  raw_writer_publish(&raw, &record->record, sizeof *record + size);
  if (lasts) legacy_keep(&record->record);
  return (Group){record->id, (uint32_t)count};
}

static void form_groups(const Graph *graph) {
  for (size_t first = 0; first < graph->block_count; first += RAW_GROUP_STRETCHES) {
    RawStretch stretches[RAW_GROUP_STRETCHES];
    size_t count = MIN(graph->block_count - first, RAW_GROUP_STRETCHES);
    Group *group = arena_allocate(&cache.arena, sizeof *group);
    for (uint32_t i = 0; i < count; i++) {
      const Block *block = &graph->blocks[graph->order[first + i]];
      stretches[i] = (RawStretch){block->address, graph->span.id, block->size};
      members[graph->order[first + i]] = (Member){group, i, block->arcs[RAW_ARC_ENTRY].exists};
    }
    *group = new_group(stretches, count, graph->span.id & RAW_MAPPING_LASTS);
  }
  members[0].looks_up = true;
  for (size_t i = 0; i < graph->block_count; i++) {
    const Block *block = &graph->blocks[i];
    bool keeps_node = block->flow <= FLOW_JUMP && !block->site;
    for (RawArc arc = RAW_ARC_TAKEN; arc <= RAW_ARC_NEXT; arc++) {
      uint16_t to = block_successor(block, arc)->block;
      if (to != OUTSIDE) members[to].looks_up |= !keeps_node || members[to].group != members[i].group;
    }
  }
}

static void enter_group(Thread *thread, HeapReference group) {
  RawRow *row = rows_find(thread, *(const Group *)heap_pointer(group));
  *(RowOffset *)((uint8_t *)thread + IN_INDEX(current)) = (uint8_t *)row - (uint8_t *)thread;
}

// Changes the flags.
static void emit_lookup(Emitter *e, const Group *group, Register row, Register node) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  emit_load_32(e, node, running_node());
  emit_lea(e, row, at(node, (int32_t)rows_hash(*group)));
  emit_mask_32(e, row, at_gs(IN_INDEX(mask)));
  emit_load(e, row, in_gs(at(row, IN_INDEX(chains))));
  emit_compare_32(e, IN_ROW(row, node), node);
  emit_branch(e, IF_NOT_EQUAL, stubs->at);
  emit_operate_memory(e, CMP, IN_ROW(row, group), sizeof group->id, (int32_t)group->id);
  emit_branch(e, IF_NOT_EQUAL, stubs->at);
  if (group->count > 1) emit_store(e, at_gs(IN_INDEX(current)), row);
  emit_callout(stubs, enter_group, heap_reference(group));
  emit_load(stubs, row, at_gs(IN_INDEX(current)));
  emit_branch(stubs, ALWAYS, e->at);
}

static void emit_block_count(Assembler *a, const Member *member) {
  Emitter *e = a->e;
  Loan loan = {.dead = assembler_scratch(a)};
  RegisterSet flags = member->looks_up ? ALL_FLAGS : OTHER_FLAGS;
  bool has_flags = (loan.dead & flags) == flags, saves_flags = member->looks_up && !has_flags;
  if (has_flags) loan.used_dead = flags;
  if (saves_flags) {
    loan_take(e, &loan, RAX);
    emit_save_flags(e);
  }
  Register row = loan_take_any(e, &loan);
  Memory runs = IN_ROW(row, runs[member->index]);
  if (member->looks_up)
    emit_lookup(e, member->group, row, loan_take_any(e, &loan));
  else
    emit_load(e, row, at_gs(IN_INDEX(current)));
  if (has_flags || saves_flags) {
    emit_inc(e, runs);
  } else {
    Register sum = loan_take_any(e, &loan);
    emit_load(e, sum, runs);
    emit_lea(e, sum, at(sum, 1));
    emit_store(e, runs, sum);
  }
  if (saves_flags) emit_restore_flags(e);
  emit_restore(e, loan.spilled);
  a->dirty |= loan.used_dead;
}

static void emit_before(Assembler *a, Located instruction) {
  (void)instruction;
  if (a->index) return;
  if (a->block == a->graph->blocks) {
    map_put(&mappings, a->unit->first_counter, a->graph->span.id);
    form_groups(a->graph);
  }
  emit_block_count(a, &members[graph_index(a->graph, a->block)]);
}

// For a stretch that no inserted code counts, which is a group by itself.
static void add_runs(Thread *thread, RawStretch stretch, int runs) {
  static Map known;  // by hash, or the next free key after it
  struct Lone {
    RawStretch stretch;
    Group group;
  } * lone;
  uint64_t key = hash_bytes(&stretch, sizeof stretch);
  while ((lone = map_get_pointer(&known, key)) && memcmp(&lone->stretch, &stretch, sizeof stretch) != 0) key++;
  if (!lone) {
    lone = memory_zeroed(1, sizeof *lone);
    *lone = (struct Lone){stretch, new_group(&stretch, 1, false)};
    map_put(&known, key, (uintptr_t)lone);
  }
  rows_find(thread, lone->group)->runs[0] += runs;
}

static void cut(Thread *thread, const Unit *unit, const Point *point, uint16_t offset) {
  RawStretch rest = {unit_block_address(unit, point->block) + offset, (uint32_t)map_get(&mappings, unit->first_counter),
                     (uint32_t)unit->blocks[point->block].size - offset};
  if (rest.size) add_runs(thread, rest, -1);
}

static void emulating(Thread *thread, const struct Emulated *emulated, int runs) {
  add_runs(thread, (RawStretch){thread->registers.rip, emulated->mapping, emulated->instruction.length}, runs);
}

const Measure PATH_BLOCKS = {.thread_started = rows_open,
                             .thread_lost = rows_drop,
                             .thread_forked = rows_inherit,
                             .thread_ended = rows_close,
                             .tree_renewing = rows_pack,
                             .emit_before = emit_before,
                             .cut = cut};
const Measure PATH_EMULATIONS = {.emulating = emulating};
