// One thread's call tree, whose nodes lie in the raw file and are reached through GS.
#pragma once

#include "base/map.h"
#include "engine/thread.h"
#include "measure/edges.h"

// A node's distance in bytes from the root. The root is 0, and stands for none.
typedef uint32_t NodeOffset;

enum { TREE_MEMORY = THREAD_MEASURE_MEMORY };  // offset from GS

typedef struct {
  uint64_t key;
  NodeOffset parent;
  NodeOffset node;  // its low bit is set if the edge leads back to a node without being one of its calls
} Child;

typedef struct Tree {
  RawNode *nodes;
  uint32_t count, capacity;
  uint32_t id;
  size_t references;
  bool is_full;
  bool is_copy;  // its thread has left it, and only suspended stacks still refer to it

  // Every edge taken from every node, for when the parent's slots miss.
  Child *children;
  size_t child_mask, child_count;
} Tree;

static inline RawNode *tree_node(const Tree *tree, NodeOffset offset) {
  return (RawNode *)((uint8_t *)tree->nodes + offset);
}

// The slot of a node in which inserted code looks for an edge.
static inline size_t tree_slot(Site site, CalleeId callee) { return ((site >> 2) + callee) % RAW_NODE_SLOTS; }

// Takes an edge, and counts the call. Safe in a callout.
NodeOffset tree_descend(Thread *thread, Tree *tree, NodeOffset parent, uint64_t key);

// The rest needs the engine lock.

// Maps a new tree into the thread's area, in place of any other.
Tree *tree_new(Thread *thread);
// Call before the tree's memory is replaced: keeps a copy if stacks refer to it, and drops the thread's reference.
void tree_leave(Tree *tree);
void tree_release(Tree *tree);

// The node of `tree` with the same path as a node of `from`, made if need be. Paths start at `start` unless that is 0.
// `known` remembers the answers for one pair of trees.
NodeOffset tree_translate(Thread *thread, Tree *tree, NodeOffset start, const Tree *from, NodeOffset node, Map *known);
