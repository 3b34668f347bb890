// Finds and makes nodes, folds recursion, and keeps the tree within its limits.
#include "measure/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/callout.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "raw/regions.h"

enum { FIRST_SEGMENT = PAGE / sizeof(RawNode), MAX_SEGMENT = 1 << 14, FIRST_DETOURS = 16, NOT_A_CALL = 1 };
enum { MAX_CHILDREN = 1 << 14, MISSES_TO_GROW = 32, MAX_SLOTS_TO_GROW = 1 << 14 };
enum { MAX_NODES = (THREAD_AREA_BYTES - TREE_MEMORY - THREAD_STACKS_BYTES) / sizeof(RawNode) - MAX_SEGMENT };

static NodeOffset offset_of(uint32_t index) { return index * (NodeOffset)sizeof(RawNode); }

typedef struct Detour {
  uint64_t key;
  NodeOffset parent, node;
} Detour;

static Detour *probe_detours(const Tree *tree, NodeOffset parent, uint64_t key) {
  for (size_t i = ((key + parent) * 0x9e3779b97f4a7c15u) >> 36;; i++) {
    Detour *detour = &tree->detours[i & tree->detour_mask];
    if (!detour->key || (detour->key == key && detour->parent == parent)) return detour;
  }
}

static void add_detour(Tree *tree, Detour detour) {
  if (++tree->detour_count > tree->detour_mask / 2) {
    Detour *old = tree->detours;
    size_t old_size = tree->detour_mask + 1;
    tree->detour_mask = 2 * old_size - 1;
    tree->detours = memory_zeroed(tree->detour_mask + 1, sizeof *old);
    for (size_t i = 0; i < old_size; i++)
      if (old[i].key) *probe_detours(tree, old[i].parent, old[i].key) = old[i];
    free(old);
  }
  *probe_detours(tree, detour.parent, detour.key) = detour;
}

static size_t slot_count(const RawNode *node) { return node->children.mask / sizeof(NodeOffset) + 1; }

static size_t home_slot(const RawNode *node, uint64_t key) {
  return (tree_slot_offset((Site)key, key_callee(key)) & node->children.mask) / sizeof(NodeOffset);
}

// The slot that holds the child, or else the free one where it belongs.
static NodeOffset *probe_children(const Tree *tree, const RawNode *node, uint64_t key) {
  for (size_t i = home_slot(node, key);; i++) {
    NodeOffset *slot = &node->children.slots[i & (slot_count(node) - 1)];
    if (!*slot || tree_node(tree, *slot)->key == key) return slot;
  }
}

static void start_children(RawNode *node) {
  node->children.slots = node->children.first_slots;
  node->children.mask = sizeof node->children.first_slots - sizeof(NodeOffset);
}

static void grow_children(Tree *tree, RawNode *node, size_t factor) {
  const NodeOffset *old = node->children.slots;
  size_t old_count = slot_count(node);
  node->children.slots = arena_allocate(&tree->tables, factor * old_count * sizeof *old);
  node->children.mask = (uint32_t)((factor * old_count - 1) * sizeof *old);
  node->children.misses = 0;
  for (size_t i = 0; i < old_count; i++)
    if (old[i]) *probe_children(tree, node, tree_node(tree, old[i])->key) = old[i];
}

static void remember(Tree *tree, NodeOffset parent, uint64_t key, NodeOffset child) {
  RawNode *node = tree_node(tree, parent);
  if ((child & NOT_A_CALL) || node->children.count == MAX_CHILDREN) {
    add_detour(tree, (Detour){key, parent, child});
    return;
  }
  if (++node->children.count > slot_count(node) / 4 * 3) grow_children(tree, node, 4);
  *probe_children(tree, node, key) = child;
}

// No edge has such a key.
static uint64_t subject_key(uint32_t subject) { return edge_key(subject, UINT32_MAX); }

uint32_t tree_recall(const Tree *tree, NodeOffset node, uint32_t subject) {
  return probe_detours(tree, node, subject_key(subject))->node;
}

void tree_keep(Tree *tree, NodeOffset node, uint32_t subject, uint32_t value) {
  add_detour(tree, (Detour){subject_key(subject), node, value});
}

static void warn_once(const Thread *thread, bool *warned, const char *format, unsigned limit) {
  if (!*warned) process_warn(thread->process, true, format, limit);
  *warned = true;
}

// Every tree gets its first segment, so that each thread has a start.
static bool grow(Thread *thread, Tree *tree) {
  static bool warned;
  uint32_t count = !tree->capacity ? FIRST_SEGMENT : tree->capacity < MAX_SEGMENT ? tree->capacity : MAX_SEGMENT;
  uint32_t limit = run.max_nodes ? run.max_nodes : RAW_DEFAULT_MAX_NODES;
  if (tree->capacity && (tree->is_full || tree->capacity > MAX_NODES ||
                         __atomic_add_fetch(&raw.header->nodes_taken, count, __ATOMIC_RELAXED) > limit)) {
    warn_once(thread, &warned, "the run has more than %u call paths; the rest are charged to their nearest kept caller",
              limit);
    tree->is_full = true;
    return false;
  }
  uint64_t offset = raw_writer_map_extent(&raw, tree->nodes + tree->capacity, count * sizeof(RawNode));
  if (offset && thread->record) {
    RawNodes *record = raw_writer_reserve(&raw, RAW_NODES, sizeof *record);
    record->tree = tree->id;
    record->thread = thread->id;
    record->region = tree->region;
    record->first_node = tree->capacity;
    record->count = count;
    record->offset = offset;
    raw_writer_publish(&raw, &record->record, sizeof *record);
  }
  tree->capacity += count;
  return true;
}

Tree *tree_new(Thread *thread) {
  Tree *tree = memory_zeroed(1, sizeof *tree);
  tree->nodes = (RawNode *)((uint8_t *)thread + TREE_MEMORY);
  tree->id = raw_writer_new_id(&raw);
  tree->region = thread->region;
  tree->count = 1;
  tree->references = 1;
  tree->detour_mask = FIRST_DETOURS - 1;
  tree->detours = memory_zeroed(FIRST_DETOURS, sizeof(Detour));
  grow(thread, tree);
  start_children(tree->nodes);
  return tree;
}

void tree_release(Tree *tree) {
  if (--tree->references) return;
  if (tree->is_copy) free(tree->nodes);
  free(tree);
}

void tree_leave(Tree *tree) {
  RawNode *mapped = tree->nodes;
  free(tree->detours);
  arena_free(&tree->tables);
  map_free(&tree->starts);
  VECTOR_FREE(&tree->stretches);
  if (tree->references > 1) {
    tree->nodes = memcpy(memory_zeroed(tree->count, sizeof(RawNode)), mapped, offset_of(tree->count));
    tree->is_copy = true;
  }
  KERNEL(SYS_munmap, mapped, offset_of(tree->capacity));
  tree_release(tree);
}

static NodeOffset parent_of(const Tree *tree, NodeOffset node) { return offset_of(tree_node(tree, node)->parent); }

static CalleeId function_of(const Tree *tree, NodeOffset node) {
  return node ? edges_callee(key_callee(tree_node(tree, node)->key))->function : 0;
}

// Whether every function from `node` up to `ancestor` is also on the ancestor's own path.
static bool adds_no_function(const Tree *tree, NodeOffset node, NodeOffset ancestor) {
  KEPT static uint32_t mark;
  if (node == ancestor) return true;
  mark++;
  for (NodeOffset above = ancestor; above; above = parent_of(tree, above))
    edges_callee(function_of(tree, above))->mark = mark;
  for (; node != ancestor; node = parent_of(tree, node))
    if (edges_callee(function_of(tree, node))->mark != mark) return false;
  return true;
}

// The node of the same frame that a jump into the middle of a function goes back to, or 0.
static NodeOffset jumped_from(const Tree *tree, NodeOffset node, CalleeId function) {
  for (; node; node = parent_of(tree, node)) {
    if (function_of(tree, node) == function) return node;
    RawEdgeKind kind = edges_kind(tree_node(tree, node)->key);
    if (kind != RAW_EDGE_TAIL_CALL && kind != RAW_EDGE_JUMP) break;
  }
  return 0;
}

static NodeOffset find_or_make(Thread *thread, Tree *tree, NodeOffset parent, uint64_t key);

static NodeOffset make(Thread *thread, Tree *tree, NodeOffset parent, uint64_t key) {
  static bool warned;
  CalleeId function = edges_callee(key_callee(key))->function;
  NodeOffset back =
      function != key_callee(key) && edges_kind(key) == RAW_EDGE_JUMP ? jumped_from(tree, parent, function) : 0;
  if (back) return back | NOT_A_CALL;
  // All of a function's calls to itself hang from its outermost node, however they nest.
  if (function == function_of(tree, parent) && function == function_of(tree, parent_of(tree, parent)))
    return find_or_make(thread, tree, parent_of(tree, parent), key);

  size_t depth = 0;
  bool repeats = false;
  for (NodeOffset above = parent; above; above = parent_of(tree, above), depth++) {
    if (repeats || tree_node(tree, above)->key != key) continue;
    if (adds_no_function(tree, parent, above)) return above;
    repeats = true;
  }
  if (depth >= RAW_MAX_TREE_DEPTH) {
    warn_once(thread, &warned, "call paths are over %u deep; deeper calls are charged to their nearest kept caller",
              RAW_MAX_TREE_DEPTH);
    return parent | NOT_A_CALL;
  }
  if (tree->count == tree->capacity && !grow(thread, tree)) return parent | NOT_A_CALL;
  RawNode *node = &tree->nodes[tree->count];
  node->key = key;
  start_children(node);
  node->parent = parent / sizeof(RawNode);
  __atomic_store_n(&node->edge, edges_record(key), __ATOMIC_RELEASE);
  return offset_of(tree->count++);
}

// Moves a child to where inserted code looks. Children that keep displacing each other get more room, once their
// misses have cost more than that will.
static NodeOffset promote(Thread *thread, Tree *tree, RawNode *node, NodeOffset *slot) {
  NodeOffset child = *slot, *home = &node->children.slots[home_slot(node, tree_node(tree, child)->key)];
  *slot = *home;
  *home = child;
  if (slot == home || slot_count(node) > MAX_SLOTS_TO_GROW) return child;
  if (++node->children.misses < MISSES_TO_GROW + 2 * slot_count(node)) return child;
  callout_lock(thread);
  grow_children(tree, node, 2);
  callout_unlock(thread);
  return child;
}

static NodeOffset find_or_make(Thread *thread, Tree *tree, NodeOffset parent, uint64_t key) {
  NodeOffset *slot = probe_children(tree, tree_node(tree, parent), key);
  if (*slot) return promote(thread, tree, tree_node(tree, parent), slot);
  const Detour *detour = probe_detours(tree, parent, key);
  if (detour->key) return detour->node;
  callout_lock(thread);
  NodeOffset node = make(thread, tree, parent, key);
  remember(tree, parent, key, node);
  callout_unlock(thread);
  return node;
}

NodeOffset tree_descend(Thread *thread, Tree *tree, NodeOffset parent, uint64_t key) {
  NodeOffset node = find_or_make(thread, tree, parent, key);
  if (node & NOT_A_CALL) return node - NOT_A_CALL;
  tree_node(tree, node)->calls++;
  return node;
}

NodeOffset tree_start_of_region(Thread *thread, Tree *tree, NodeOffset before) {
  if (!tree->starts.count) map_put(&tree->starts, tree->region, before);
  NodeOffset start = (NodeOffset)map_get(&tree->starts, thread->region);
  if (start) return start;
  start = make(thread, tree, 0, tree_node(tree, before)->key);
  if (start & NOT_A_CALL) return (NodeOffset)map_get(&tree->starts, tree->region);
  map_put(&tree->starts, thread->region, start);
  RawRegionRoot *record = raw_writer_reserve(&raw, RAW_REGION_ROOT, sizeof *record);
  record->tree = tree->id;
  record->node = start / sizeof(RawNode);
  record->region = thread->region;
  raw_writer_publish(&raw, &record->record, sizeof *record);
  return start;
}

NodeOffset tree_translate(Thread *thread, Tree *tree, NodeOffset start, const Tree *from, NodeOffset node, Map *known) {
  if (!node) return 0;
  if (start && !parent_of(from, node)) return start;
  NodeOffset same = (NodeOffset)map_get(known, node);
  if (same) return same;
  NodeOffset parent = tree_translate(thread, tree, start, from, parent_of(from, node), known);
  same = find_or_make(thread, tree, parent, tree_node(from, node)->key) & ~(NodeOffset)NOT_A_CALL;
  map_put(known, node, same);
  return same;
}
