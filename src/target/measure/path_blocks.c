// Counts stretches of code by the node that was running. A block that is cut takes one from the stretch that is left.
#include "measure/path_blocks.h"

#include "engine/callout.h"
#include "engine/process.h"
#include "engine/translate/assembler.h"
#include "measure/shadow.h"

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

static void make_room(Tree *tree) {
  size_t count = tree->stretches.count < MAX_ITEMS_AT_ONCE ? tree->stretches.count + FIRST_ITEMS : MAX_ITEMS_AT_ONCE;
  size_t size = sizeof(RawStretches) + count * sizeof(RawStretch);
  RawStretches *record = raw_writer_reserve(&raw, RAW_STRETCHES, size);
  record->tree = tree->id;
  raw_writer_publish(&raw, &record->record, size);
  tree->next_stretch = record->items;
  tree->stretches_end = record->items + count;
}

// Returns its index plus one, or 0 past the limit.
static uint32_t add_item(Thread *thread, Tree *tree, NodeOffset node, const Stretch *stretch) {
  static size_t taken;
  if (taken > RAW_MAX_STRETCHES) return 0;
  callout_lock(thread);
  if (taken++ == RAW_MAX_STRETCHES)
    process_warn(thread->process, true,
                 "a process has more than %d pairs of block and call path; --per-path omits the rest",
                 RAW_MAX_STRETCHES);
  if (tree->next_stretch == tree->stretches_end) make_room(tree);
  RawStretch *item = tree->next_stretch++;
  *item = (RawStretch){.address = stretch->address, .mapping = stretch->mapping, .node = node / sizeof(RawNode)};
  __atomic_store_n(&item->size, stretch->size, __ATOMIC_RELEASE);
  VECTOR_PUSH(&tree->stretches, item);
  tree_keep(tree, node, heap_reference(stretch), (uint32_t)tree->stretches.count);
  callout_unlock(thread);
  return (uint32_t)tree->stretches.count;
}

static void add_runs(Thread *thread, HeapReference stretch, int runs) {
  const PathState *state = path_state(thread);
  uint32_t number = tree_recall(state->tree, state->top->node, stretch);
  if (!number) number = add_item(thread, state->tree, state->top->node, heap_pointer(stretch));
  if (number) state->tree->stretches.items[number - 1]->runs += runs;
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

const Measure PATH_BLOCKS = {.emit_before = emit_before, .cut = cut};
const Measure PATH_EMULATIONS = {.emulating = emulating};
