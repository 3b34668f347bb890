// One function for each table that has such columns.
#include "compare/merge/restate.h"

#include "compare/merge/blocks.h"
#include "compare/merge/paths.h"
#include "profile/corrections.h"
#include "profile/events.h"
#include "profile/heap.h"
#include "profile/path_blocks.h"
#include "profile/times.h"

void restate_process(Merger *merger, Part *part, void *row, size_t index) {
  (void)merger, (void)index;
  ProfileProcess *process = row;
  uint64_t id = map_get(&part->ranks, process->rank);
  part->is_damaged |= !id;
  process->rank = (uint32_t)id - 1;
}

// Regions are matched by name, and numbered at the end. All that is outside them has either of two names.
void restate_region(Merger *merger, Part *part, void *row, size_t index) {
  (void)merger, (void)part, (void)index;
  ProfileRegion *region = row;
  region->number = region->number != 0;
  if (!region->number) region->name = "outside";
}

// The result's block that holds an address in one of the part's.
static uint32_t piece_at(const Merger *merger, const Part *part, uint32_t block, uint64_t address) {
  size_t count;
  const uint32_t *pieces = merge_blocks_pieces(merger, part, block, &count);
  while (count > 1 && merger->result->blocks.items[pieces[count - 1]].address > address) count--;
  return pieces[count - 1];
}

void restate_tally(Merger *merger, Part *part, void *row, size_t index) {
  ProfileTally *tally = row;
  if (tally->block == PROFILE_NONE) return;
  tally->block = piece_at(merger, part, part->profile->tallies.items[index].block, tally->subject);
}

static Packed restate_tallies(const Merger *merger, Part *part, Packed counts) {
  Sums sums = sums_new(merger->result->tallies.count);
  for (CountReader reader = counts_read(counts); counts_next(&reader);)
    sums_add(&sums, (Count){part_number(part, SLOT(tallies), reader.count.index), reader.count.count, 0});
  Packed packed = sums_take(&sums, &part->profile->arena);
  sums_free(&sums);
  return packed;
}

void restate_scope(Merger *merger, Part *part, void *row, size_t index) {
  (void)index;
  ProfileScope *scope = row;
  scope->blocks = merge_blocks_restate(merger, part, scope->blocks);
  scope->tallies = restate_tallies(merger, part, scope->tallies);
  scope->paths = merge_paths_restate(merger, part, scope->paths);
}

void restate_path_blocks(Merger *merger, Part *part, void *row, size_t index) {
  (void)index;
  ProfilePathBlocks *counts = row;
  Packer packer = {0};
  PathBlock count;
  for (Unpacker unpacker = unpack(counts->counts); path_block_unpack(&unpacker, &count);) {
    part->is_damaged |= count.block >= part->profile->blocks.count;
    if (part->is_damaged) break;
    size_t piece_count;
    const uint32_t *pieces = merge_blocks_pieces(merger, part, (uint32_t)count.block, &piece_count);
    uint32_t node = merge_paths_node(merger, part, count.node);
    for (size_t i = 0; i < piece_count; i++) path_block_pack(&packer, (PathBlock){node, pieces[i], count.executions});
  }
  counts->counts = packer_keep(&packer, &part->profile->arena);
}

void restate_path_corrections(Merger *merger, Part *part, void *row, size_t index) {
  (void)merger, (void)index;
  ProfilePathCorrections *all = row;
  Packer packer = {0};
  Correction each;
  for (Unpacker unpacker = unpack(all->corrections); correction_unpack(&unpacker, &each);) {
    part->is_damaged |= each.outer >= part->paths.edges.count || each.edge >= part->paths.edges.count;
    if (part->is_damaged) break;
    each.outer = part->edges[each.outer];
    each.edge = part->edges[each.edge];
    correction_pack(&packer, &each);
  }
  all->corrections = packer_keep(&packer, &part->profile->arena);
}

void restate_events(Merger *merger, Part *part, void *row, size_t index) {
  (void)index;
  ProfileEvents *events = row;
  Packer in_code = {0}, on_paths = {0};
  EventCounts counts;
  for (Unpacker unpacker = unpack(events->in_code); event_counts_unpack(&unpacker, &counts);) {
    part->is_damaged |= counts.place > part->profile->blocks.count;
    if (counts.place && !part->is_damaged) {
      uint64_t address = part->profile->blocks.items[counts.place - 1].address + counts.offset;
      uint32_t block = piece_at(merger, part, (uint32_t)counts.place - 1, address);
      counts.place = block + 1;
      counts.offset = address - merger->result->blocks.items[block].address;
    }
    event_counts_pack(&in_code, &counts);
  }
  for (Unpacker unpacker = unpack(events->on_paths); event_counts_unpack(&unpacker, &counts);) {
    counts.place = merge_paths_node(merger, part, counts.place);
    event_counts_pack(&on_paths, &counts);
  }
  events->in_code = packer_keep(&in_code, &part->profile->arena);
  events->on_paths = packer_keep(&on_paths, &part->profile->arena);
}

void restate_timer(Merger *merger, Part *part, void *row, size_t index) {
  (void)index;
  ProfileTimer *timer = row;
  if (timer->kind == TIMER_PATH) timer->address = merge_paths_node(merger, part, timer->address);
}

void restate_trace(Merger *merger, Part *part, void *row, size_t index) {
  (void)merger, (void)index;
  calls_renumber(row, part->numbers[SLOT(functions)], &part->profile->arena);
}

void restate_heap_site(Merger *merger, Part *part, void *row, size_t index) {
  (void)index;
  ProfileHeapSite *site = row;
  site->node = merge_paths_node(merger, part, site->node);
}

void restate_bad_free(Merger *merger, Part *part, void *row, size_t index) {
  (void)index;
  ProfileBadFree *bad = row;
  bad->node = merge_paths_node(merger, part, bad->node);
  bad->allocation_node = merge_paths_node(merger, part, bad->allocation_node);
}

void restate_heap_trace(Merger *merger, Part *part, void *row, size_t index) {
  (void)index;
  ProfileTrace *trace = row;
  Packer packer = {0};
  HeapCall call = {0}, before = {0};
  Unpacker calls = unpack(trace->calls);
  for (; heap_call_unpack(&calls, &call); before = call) {
    call.node = merge_paths_node(merger, part, call.node);
    heap_call_pack(&packer, &before, &call);
  }
  part->is_damaged |= calls.failed;
  trace->calls = packer_keep(&packer, &part->profile->arena);
}

void restate_object(Merger *merger, Part *part, void *row, size_t index) {
  (void)index;
  ProfileObject *object = row;
  object->node = merge_paths_node(merger, part, object->node);
}

// Handles stay unique: a part's follow those of the parts before it.
static void append_contexts(Merger *merger, Part *part, const Contexts *own, Contexts *all) {
  uint32_t first = (uint32_t)all->all.count, taken = merger->last_handle;
  VECTOR_EACH(context, &own->all) {
    context->handle = context->handle && context->handle <= UINT32_MAX - taken ? context->handle + taken : 0;
    if (context->handle > merger->last_handle) merger->last_handle = context->handle;
    context->scope = part_number(part, SLOT(scopes), context->scope);
    context->node = merge_paths_node(merger, part, context->node);
    context->function = part_number(part, SLOT(functions), context->function);
    VECTOR_PUSH(&all->all, *context);
  }
  VECTOR_EACH(charge, &own->charges) {
    charge->metric = part_number(part, SLOT(metrics), charge->metric);
    charge->context += first;
    if (charge->other != PROFILE_NONE) charge->other += first;
    charge->object = part_number(part, SLOT(objects), charge->object);
    VECTOR_PUSH(&all->charges, *charge);
  }
}

bool restate_contexts(Merger *merger, Part *part, Contexts *all, Error *err) {
  Contexts own;
  bool is_sound = contexts_open(part->profile, &part->paths, &own, err);
  if (is_sound) append_contexts(merger, part, &own, all);
  contexts_free(&own);
  return is_sound || error_prefix(err, "%s", part->path);
}
