// Finds and makes nodes.
#include "engine/calls/tree.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "engine/callout.h"
#include "engine/calls/watchers.h"
#include "engine/process.h"
#include "raw/recursion.h"

enum { NOT_A_CALL = 1 };  // in a NodeOffset: the step leads back to a node that it is no call of
enum { FIRST_SLOTS = 4, MISSES_TO_GROW = 8, SLOTS_FOR_FEW = 1 << 10, SLOTS_FOR_EACH = 16 };
enum { FIRST_NOTES = 16, MAX_DIRECT_LEAPS = 2 };
enum { IS_DEFINED = 1, IS_ON_PATH = 2, MARK_BITS = 2, MARKS_PER_WORD = 64 / MARK_BITS };
// A generation has this share of the run's limit on paths, and each later one a little more, in case it is too small
// for the paths that are in use.
enum { GENERATIONS_PER_LIMIT = 16, LEAST_GENERATION = 256, MOST_GROWTH = 4, MAX_GENERATION = RAW_MAX_CELLS / 2 };
enum { ENOUGH_TABLE_BYTES = 96 << 20 };

typedef struct Note {
  uint64_t key;
  void *value;
} Note;

static Note *probe_notes(const Tree *tree, uint64_t key) {
  for (size_t i = key * 0x9e3779b97f4a7c15u >> 36;; i++) {
    Note *note = &tree->notes[i & tree->note_mask];
    if (!note->value || note->key == key) return note;
  }
}

void *tree_recall(const Tree *tree, NodeOffset node, uint32_t subject) {
  return tree->notes ? probe_notes(tree, (uint64_t)subject << 32 | node)->value : NULL;
}

void tree_keep(Tree *tree, NodeOffset node, uint32_t subject, void *value) {
  if (++tree->note_count > tree->note_mask / 2) {
    Note *old = tree->notes;
    size_t old_size = old ? tree->note_mask + 1 : 0;
    tree->note_mask = MAX(2 * old_size, FIRST_NOTES) - 1;
    tree->notes = memory_zeroed(tree->note_mask + 1, sizeof *old);
    for (size_t i = 0; i < old_size; i++)
      if (old[i].value) *probe_notes(tree, old[i].key) = old[i];
    free(old);
  }
  uint64_t key = (uint64_t)subject << 32 | node;
  *probe_notes(tree, key) = (Note){key, value};
}

static uint32_t slot_count(const Children *children) { return children->mask / sizeof(NodeOffset) + 1; }

static NodeOffset *home_slot(Children *children, SpotId site, SpotId callee) {
  return &children->slots[(tree_slot_offset(site, callee) & children->mask) / sizeof(NodeOffset)];
}

// The slot that holds the child, or else the free one where it belongs.
static inline NodeOffset *probe(const Tree *tree, Children *children, SpotId site, SpotId callee) {
  NodeOffset *slot = home_slot(children, site, callee);
  while (*slot && (tree_node(tree, *slot)->site != site || tree_node(tree, *slot)->callee != callee))
    if (++slot == children->slots + slot_count(children)) slot = children->slots;
  return slot;
}

// False if there is no memory.
static bool give_slots(Thread *thread, const Tree *tree, RawNode *node, uint32_t slots) {
  Growing *memory = &thread->tree_room->tables;
  size_t size = sizeof(Children) + slots * sizeof(NodeOffset);
  if (memory->next + size > memory->mapped) {
    callout_lock(thread);
    bool has_room = growing_reserve(memory, size);
    callout_unlock(thread);
    if (!has_room) return false;
  }
  const Children *old = tree_children(tree, node);
  Children *larger = (Children *)memory->next;
  memory->next += size;
  *larger = (Children){.mask = (slots - 1) * (uint32_t)sizeof(NodeOffset), .count = old->count, .back = old->back};
  for (uint32_t i = 0; i < slots; i += FIRST_SLOTS)
    __builtin_memset(larger->slots + i, 0, FIRST_SLOTS * sizeof(NodeOffset));
  for (const NodeOffset *slot = old->slots; slot < old->slots + slot_count(old); slot++)
    if (*slot) *probe(tree, larger, tree_node(tree, *slot)->site, tree_node(tree, *slot)->callee) = *slot;
  node->children = (uint32_t)((uint8_t *)larger - (uint8_t *)thread);
  return true;
}

// Moves a child to where inserted code looks.
static void promote(const Tree *tree, Children *children, NodeOffset *slot) {
  NodeOffset child = *slot, *home = home_slot(children, tree_node(tree, child)->site, tree_node(tree, child)->callee);
  *slot = *home;
  *home = child;
}

// Without memory the step gets a new node each time, which the importer merges.
static void remember(Thread *thread, const Tree *tree, RawNode *node, NodeOffset child) {
  uint32_t slots = slot_count(tree_children(tree, node));
  if (tree_children(tree, node)->count >= slots / 4 * 3 && !give_slots(thread, tree, node, 4 * slots)) return;
  Children *children = tree_children(tree, node);
  NodeOffset *slot = probe(tree, children, tree_node(tree, child)->site, tree_node(tree, child)->callee);
  children->count++;
  *slot = child;
  promote(tree, children, slot);
}

// Children that keep displacing each other get more room, once their misses have cost more than that will.
static void note_miss(Thread *thread, const Tree *tree, RawNode *node) {
  Children *children = tree_children(tree, node);
  uint32_t slots = slot_count(children);
  if (++children->misses >= MISSES_TO_GROW + slots / 2 && slots < MAX(SLOTS_FOR_FEW, SLOTS_FOR_EACH * children->count))
    give_slots(thread, tree, node, 2 * slots);
}

static void remember_way_back(Thread *thread, const Tree *tree, NodeOffset from) {
  RawNode *node = tree_node(tree, from);
  if (node->children || give_slots(thread, tree, node, FIRST_SLOTS))
    tree_children(tree, node)->back = tree_parent(tree, from);
}

__attribute__((noinline)) static void grow_marks(Thread *thread, Tree *tree, size_t words) {
  callout_lock(thread);
  tree->marks = memory_resize(tree->marks, words, sizeof *tree->marks);
  memset(tree->marks + tree->mark_words, 0, (words - tree->mark_words) * sizeof *tree->marks);
  tree->mark_words = words;
  callout_unlock(thread);
}

static inline bool has_mark(const Tree *tree, SpotId id, uint64_t mark) {
  size_t word = spot_of(id)->number / MARKS_PER_WORD;
  return word < tree->mark_words && tree->marks[word] >> spot_of(id)->number % MARKS_PER_WORD * MARK_BITS & mark;
}

static inline void flip_mark(Thread *thread, Tree *tree, SpotId id, uint64_t mark) {
  size_t word = spot_of(id)->number / MARKS_PER_WORD;
  if (word >= tree->mark_words) grow_marks(thread, tree, 2 * word + 1);
  tree->marks[word] ^= mark << spot_of(id)->number % MARKS_PER_WORD * MARK_BITS;
}

// One new node is seldom far from the last, so the marks follow from one to the other by way of their common ancestor.
static void mark_path(Thread *thread, Tree *tree, NodeOffset node) {
  NodeOffset ends[] = {tree->marked, node};
  while (ends[0] != ends[1]) {
    NodeOffset *later = &ends[ends[1] > ends[0]];
    if (!tree_node(tree, *later)->is_nested) flip_mark(thread, tree, tree_function(tree, *later), IS_ON_PATH);
    *later = tree_parent(tree, *later);
  }
  tree->marked = node;
}

__attribute__((noinline)) static bool extend(Thread *thread, const Tree *tree) {
  static bool warned;
  callout_lock(thread);
  bool extended = room_extend(thread, tree->generation);
  if (!extended && !warned)
    process_warn(thread->process, RAW_GAP_PATHS,
                 "a thread has over %d call paths open; further calls stay in their callers", RAW_MAX_CELLS);
  warned |= !extended;
  callout_unlock(thread);
  return extended;
}

// Cells are filled in place, since a copy would wait for the stores that built it.
static inline RawCell *next_cell(const Tree *tree) { return &tree->cells[tree->cells->root.count]; }

static inline NodeOffset publish_cell(Tree *tree) {
  uint32_t index = tree->cells->root.count;
  __atomic_store_n(&tree->cells->root.count, index + 1, __ATOMIC_RELEASE);
  return index * (NodeOffset)sizeof(RawCell);
}

static inline void define(Thread *thread, Tree *tree, SpotId id) {
  if (id < RAW_FIRST_SPOT || has_mark(tree, id, IS_DEFINED)) return;
  flip_mark(thread, tree, id, IS_DEFINED);
  const Spot *spot = spot_of(id);
  next_cell(tree)->spot =
      (RawSpot){spot->address, spot->mapping, spot->is_in_module ? (uint32_t)(raw.log / RAW_PAGE) : spot->log_page,
                spot->kind,    .id = id,      RAW_CELL_SPOT};
  publish_cell(tree);
}

// Whether there is room for a node and for all that must come before it.
static bool has_room(Thread *thread, const Tree *tree) {
  return tree->cells->root.count + 3 <= thread->tree_room->given_cells || extend(thread, tree);
}

static inline NodeOffset add_node(Thread *thread, Tree *tree, RecursionStep step) {
  define(thread, tree, (SpotId)step.site);
  define(thread, tree, (SpotId)step.callee);
  next_cell(tree)->node = (RawNode){.parent = (uint32_t)(step.parent / sizeof(RawCell)),
                                    step.is_nested,
                                    .site = (SpotId)step.site,
                                    (SpotId)step.callee};
  return publish_cell(tree);
}

NodeOffset tree_find_in_frame(const Tree *tree, NodeOffset node, SpotId function) {
  for (; node; node = tree_parent(tree, node)) {
    if (tree_function(tree, node) == function) return node;
    if (!site_is_jump(tree_node(tree, node)->site)) break;
  }
  return 0;
}

// A jump within generated code, which may or may not leave its function.
static bool is_leap(SpotId site, SpotId callee) {
  return spot_of(callee)->kind == RAW_SPOT_GENERATED && site_is_jump(site) &&
         (site == RAW_SITE_NONE || !spot_of(site)->is_in_module);
}

static bool is_direct(SpotId site) { return site >= RAW_FIRST_SPOT && spot_of(site)->kind == RAW_SPOT_JUMP; }

// An interpreter leaps without end, so a frame keeps only its last indirect leap, and a few direct ones on either side.
static NodeOffset leap_parent(const Tree *tree, NodeOffset parent, SpotId site) {
  unsigned direct_leaps = 0;
  for (NodeOffset node = parent; node && is_leap(tree_node(tree, node)->site, tree_node(tree, node)->callee);
       node = tree_parent(tree, node)) {
    if (!is_direct(tree_node(tree, node)->site)) return is_direct(site) ? parent : tree_parent(tree, node);
    if (++direct_leaps == MAX_DIRECT_LEAPS && is_direct(site)) return tree_parent(tree, parent);
  }
  return parent;
}

static inline RecursionStep read_step(const void *tree, uintptr_t offset) {
  const RawNode *node = tree_node(tree, (NodeOffset)offset);
  return (RecursionStep){tree_parent(tree, (NodeOffset)offset), node->site, node->callee,
                         tree_function(tree, (NodeOffset)offset), node->is_nested};
}

static NodeOffset find_or_make(Thread *thread, Tree *tree, NodeOffset parent, SpotId site, SpotId callee);

static inline NodeOffset make(Thread *thread, Tree *tree, NodeOffset parent, SpotId site, SpotId callee) {
  RecursionStep step = {parent, site, callee, .function = spot_of(callee)->function};
  bool may_jump_back = step.function != callee && site_is_jump(site);
  NodeOffset other = may_jump_back ? tree_find_in_frame(tree, parent, (SpotId)step.function) : 0;
  if (other && other == tree_parent(tree, parent)) remember_way_back(thread, tree, parent);
  if (other) return other | NOT_A_CALL;
  if (is_leap(site, callee) && (other = leap_parent(tree, parent, site)) != parent)
    return find_or_make(thread, tree, other, site, callee);
  mark_path(thread, tree, parent);
  step.is_nested = has_mark(tree, (SpotId)step.function, IS_ON_PATH);
  if (step.is_nested && (other = (NodeOffset)recursion_parent(tree, read_step, step)) != parent)
    return find_or_make(thread, tree, other, site, callee);
  if ((other = (NodeOffset)recursion_fold(tree, read_step, step))) return other;
  return has_room(thread, tree) ? add_node(thread, tree, step) : parent | NOT_A_CALL;
}

static NodeOffset find_or_make(Thread *thread, Tree *tree, NodeOffset parent, SpotId site, SpotId callee) {
  __builtin_prefetch(spot_of(callee));  // most steps that come here are new, and will need both
  __builtin_prefetch(spot_of(site));
  RawNode *node = tree_node(tree, parent);
  NodeOffset *slot = probe(tree, tree_children(tree, node), site, callee), child = *slot;
  if (!child) {
    child = make(thread, tree, parent, site, callee);
    if (!(child & NOT_A_CALL)) remember(thread, tree, node, child);
  } else if (slot != home_slot(tree_children(tree, node), site, callee)) {
    promote(tree, tree_children(tree, node), slot);
    note_miss(thread, tree, node);
  }
  return child;
}

NodeOffset tree_descend(Thread *thread, Tree *tree, NodeOffset parent, SpotId site, SpotId callee) {
  NodeOffset node = find_or_make(thread, tree, parent, site, callee);
  if (node & NOT_A_CALL) return node - NOT_A_CALL;
  tree_node(tree, node)->calls++;
  return node;
}

bool tree_is_spent(const Thread *thread, const Tree *tree) {
  const Growing *tables = &thread->tree_room->tables;
  return tree->cells->root.count >= tree->enough || tables->next - tables->start >= ENOUGH_TABLE_BYTES;
}

Tree *tree_new(Thread *thread, const Tree *before) {
  Tree *tree = memory_zeroed(1, sizeof *tree);
  uint32_t id = thread->record ? thread->id : 0, least = MAX(run.max_paths / GENERATIONS_PER_LIMIT, LEAST_GENERATION);
  tree->cells = room_cells(thread);
  tree->generation = (RawGeneration){id, id, before ? before->generation.first_number : 0};
  tree->enough = MIN(before ? MIN(before->enough + before->enough / 8, MOST_GROWTH * least) : least, MAX_GENERATION);
  tree->references = 1;
  room_open(thread, tree->generation);
  return tree;
}

void tree_close(Thread *thread, Tree *tree, RoomEnding ending) {
  uint32_t count = tree->cells->root.count;
  room_close(thread, tree->generation, ending);
  if (__builtin_add_overflow(tree->generation.first_number, count, &tree->generation.first_number) && watcher_count)
    process_warn(thread->process, RAW_GAP_PATHS,
                 "a thread took over 4 billion call paths, so times and heap sites may have wrong ones");
}

Tree *tree_new_copy(void) {
  Tree *tree = memory_zeroed(1, sizeof *tree);
  tree->cells = memory_zeroed(tree->copied = 1, sizeof *tree->cells);
  tree->references = 1;
  return tree;
}

void tree_release(Tree *tree) {
  if (--tree->references) return;
  if (tree->copied) free(tree->cells);
  map_free(&tree->starts);
  free(tree->marks);
  free(tree->notes);
  free(tree);
}

NodeOffset tree_start(Thread *thread, Tree *tree, SpotId callee) {
  NodeOffset start = (NodeOffset)map_get(&tree->starts, thread->region);
  if (start || !has_room(thread, tree)) return start ? start : tree->cells->root.running;
  *next_cell(tree) = (RawCell){.region = {.id = thread->region, RAW_CELL_REGION}};
  publish_cell(tree);
  start = add_node(thread, tree, (RecursionStep){.site = RAW_SITE_START, .callee = callee});
  map_put(&tree->starts, thread->region, start);
  return start;
}

// A copy keeps the node that it stands for in the place of its children.
static NodeOffset original_of(const Tree *tree, NodeOffset node) {
  return tree->copied ? tree_node(tree, node)->children : node;
}

static NodeOffset add_copy(Tree *tree, NodeOffset parent, const RawNode *node, NodeOffset original) {
  if (!(tree->copied & (tree->copied - 1)))
    tree->cells = memory_resize(tree->cells, 2 * (size_t)tree->copied, sizeof(RawCell));
  tree->cells[tree->copied].node =
      (RawNode){.parent = parent / sizeof(RawCell), .children = original, node->site, node->callee};
  return tree->copied++ * (NodeOffset)sizeof(RawCell);
}

NodeOffset tree_translate(Thread *thread, Tree *tree, NodeOffset start, const Tree *from, NodeOffset node, Map *known) {
  static VECTOR(NodeOffset) missing;
  NodeOffset same = 0;
  for (; node &&
         !(same = start && !tree_parent(from, node) ? start : (NodeOffset)map_get(known, original_of(from, node)));
       node = tree_parent(from, node))
    VECTOR_PUSH(&missing, node);
  while (missing.count) {
    node = missing.items[--missing.count];
    const RawNode *step = tree_node(from, node);
    same = tree->copied ? add_copy(tree, same, step, node)
                        : find_or_make(thread, tree, same, step->site, step->callee) & ~(NodeOffset)NOT_A_CALL;
    map_put(known, original_of(from, node), same);
  }
  return same;
}
