// Counts stretches of code by the node that was running. A block that is cut takes one from the stretch that is left.
#include "measure/path_blocks.h"

#include <sys/param.h>

#include "engine/callout.h"
#include "engine/calls/shadow.h"
#include "engine/process.h"
#include "engine/translate/assembler.h"

enum { FIRST_ITEMS = 64, MAX_ITEMS_AT_ONCE = 4096 };

typedef struct {
  TargetAddress address;
  uint32_t mapping, size;
} Stretch;

static Map stretches;  // by hash, or the next free key after it
static Map mappings;   // by a unit's first counter

static HeapReference intern(Stretch wanted) {
  uint64_t key = hash_bytes(&wanted, sizeof wanted);
  for (const Stretch *known; (known = map_get_pointer(&stretches, key)); key++)
    if (known->address == wanted.address && known->mapping == wanted.mapping && known->size == wanted.size)
      return heap_reference(known);
  Stretch *copy = memory_zeroed(1, sizeof *copy);
  *copy = wanted;
  map_put(&stretches, key, (uintptr_t)copy);
  return heap_reference(copy);
}

// Room for the items of one thread.
typedef struct StretchRoom {
  RawStretch *next, *end;
  size_t taken;
} StretchRoom;

static void make_room(Thread *thread, StretchRoom *room) {
  size_t count = MIN(room->taken + FIRST_ITEMS, MAX_ITEMS_AT_ONCE);
  size_t size = sizeof(RawStretches) + count * sizeof(RawStretch);
  RawStretches *record = raw_writer_reserve(&raw, RAW_STRETCHES, size);
  record->tree = path_state(thread)->tree->generation.tree;
  raw_writer_publish(&raw, &record->record, size);
  *room = (StretchRoom){record->items, record->items + count, room->taken + count};
}

// NULL past the limit.
static RawStretch *add_item(Thread *thread, const Stretch *stretch) {
  static size_t taken;
  if (taken > RAW_MAX_STRETCHES) return NULL;
  callout_lock(thread);
  if (taken++ == RAW_MAX_STRETCHES)
    process_warn(thread->process, RAW_GAP_COUNTS,
                 "a process has more than %d pairs of block and call path; --per-path omits the rest",
                 RAW_MAX_STRETCHES);
  if (!thread->stretches) thread->stretches = memory_zeroed(1, sizeof(StretchRoom));
  if (thread->stretches->next == thread->stretches->end) make_room(thread, thread->stretches);
  RawStretch *item = thread->stretches->next++;
  *item = (RawStretch){.address = stretch->address, .mapping = stretch->mapping, .node = shadow_running(thread)};
  __atomic_store_n(&item->size, stretch->size, __ATOMIC_RELEASE);
  tree_keep(path_state(thread)->tree, path_state(thread)->top->node, heap_reference(stretch), item);
  callout_unlock(thread);
  return item;
}

static void add_runs(Thread *thread, HeapReference stretch, int runs) {
  const PathState *state = path_state(thread);
  RawStretch *item = tree_recall(state->tree, state->top->node, stretch);
  if (!item) item = add_item(thread, heap_pointer(stretch));
  if (item) item->runs += runs;
}

static void drop_room(Thread *thread) {
  free(thread->stretches);
  thread->stretches = NULL;
}

static void count_block(Thread *thread, uint32_t stretch) { add_runs(thread, stretch, 1); }

static void emit_before(Assembler *a, Located instruction) {
  if (a->index) return;
  map_put(&mappings, a->unit->first_counter, a->graph->span.id);
  emit_callout(a->e, count_block, intern((Stretch){instruction.address, a->graph->span.id, a->block->size}));
}

static void cut(Thread *thread, const Unit *unit, const Point *point, uint16_t offset) {
  Stretch rest = {unit_block_address(unit, point->block) + offset, (uint32_t)map_get(&mappings, unit->first_counter),
                  (uint32_t)unit->blocks[point->block].size - offset};
  if (rest.size) add_runs(thread, intern(rest), -1);
}

static void emulating(Thread *thread, const struct Emulated *emulated, int runs) {
  add_runs(thread, intern((Stretch){thread->registers.rip, emulated->mapping, emulated->instruction.length}), runs);
}

const Measure PATH_BLOCKS = {.thread_lost = drop_room,
                             .thread_forked = drop_room,
                             .thread_ended = drop_room,
                             .emit_before = emit_before,
                             .cut = cut};
const Measure PATH_EMULATIONS = {.emulating = emulating};
