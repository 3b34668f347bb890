// One generation of a thread's call tree. Only that thread adds to it, and takes no lock to do so.
#pragma once

#include "base/map.h"
#include "engine/calls/room.h"
#include "engine/calls/spots.h"

// A node's distance in bytes from the root. The root is 0, and stands for none.
typedef uint32_t NodeOffset;

// Where a node finds its children. RawNode.children is its offset from GS, so a node that has none reads the null page.
typedef struct {
  uint32_t mask;  // for a slot's offset
  uint32_t count, misses;
  NodeOffset back;  // the parent, once a jump has gone back into its function, as from a cold part; else 0
  NodeOffset slots[];
} Children;

// What a search of a node's children needs. An outgrown table stays until its generation ends, so an old copy of this
// can only miss. All zeros always miss.
typedef struct {
  uint32_t table, mask;  // as in RawNode.children and Children.mask
} ChildSlots;

typedef struct Tree {
  RawCell *cells;
  RawGeneration generation;
  size_t references;
  uint32_t copied;  // unless 0, it is only a private copy of some paths, with this many cells
  uint32_t enough;  // cells, for the next generation to be due
  Map starts;       // by region: the child of the root from which its paths hang

  uint64_t *marks;  // two bits for each spot: whether a cell says what it is, and whether it is on the path of `marked`
  size_t mark_words;
  NodeOffset marked;

  struct Note *notes;  // for tree_keep
  size_t note_mask, note_count;
} Tree;

// These are safe in a callout.

static inline RawNode *tree_node(const Tree *tree, NodeOffset node) {
  return (RawNode *)((uint8_t *)tree->cells + node);
}
static inline NodeOffset tree_parent(const Tree *tree, NodeOffset node) {
  return tree_node(tree, node)->parent * (NodeOffset)sizeof(RawCell);
}
// Not for a tree that is a copy.
static inline Children *tree_children(const Tree *tree, const RawNode *node) {
  return (Children *)((uint8_t *)tree->cells - THREAD_TREE + node->children);
}
static inline ChildSlots tree_slots(const Tree *tree, NodeOffset node) {
  return (ChildSlots){tree_node(tree, node)->children, tree_children(tree, tree_node(tree, node))->mask};
}
// The callee at the start of the node's function, or 0 for the root.
static inline SpotId tree_function(const Tree *tree, NodeOffset node) {
  return node ? spot_of(tree_node(tree, node)->callee)->function : 0;
}
// What the raw file's other records call a node; and back, or 0 if it is of an earlier generation.
static inline uint32_t tree_number(const Tree *tree, NodeOffset node) {
  return node ? tree->generation.first_number + node / (uint32_t)sizeof(RawCell) : 0;
}
static inline NodeOffset tree_numbered(const Tree *tree, uint32_t number) {
  return number > tree->generation.first_number ? (number - tree->generation.first_number) * sizeof(RawCell) : 0;
}

// Inserted code looks for a child in one slot only: at this distance in bytes, with the table's mask.
static inline uint32_t tree_slot_offset(SpotId site, SpotId callee) { return site + (callee * 0x9e3779b1U >> 8); }

// Takes a step, and counts the call.
NodeOffset tree_descend(Thread *thread, Tree *tree, NodeOffset parent, SpotId site, SpotId callee);
// The node of the same frame that belongs to the function, or 0. A frame gets more than one by jumps.
NodeOffset tree_find_in_frame(const Tree *tree, NodeOffset node, SpotId function);
bool tree_is_spent(const Thread *thread, const Tree *tree);

// What tree_keep was given for a node and a subject, or NULL.
void *tree_recall(const Tree *tree, NodeOffset node, uint32_t subject);

// The rest needs the engine lock.

void tree_keep(Tree *tree, NodeOffset node, uint32_t subject, void *value);

// The thread's first generation, or the next after one that was closed.
Tree *tree_new(Thread *thread, const Tree *before);
// Its cells are gone after this.
void tree_close(Thread *thread, Tree *tree, RoomEnding ending);
// An empty one, for tree_translate to copy paths into.
Tree *tree_new_copy(void);
void tree_release(Tree *tree);

// The start node of the thread's region, made with this callee if need be.
NodeOffset tree_start(Thread *thread, Tree *tree, SpotId callee);

// The node of `tree` with the same path as a node of `from`, made if need be. Paths start at `start` unless that is 0.
// `known` remembers the answers for one pair of trees, by the nodes that the thread had before any were copied.
NodeOffset tree_translate(Thread *thread, Tree *tree, NodeOffset start, const Tree *from, NodeOffset node, Map *known);
