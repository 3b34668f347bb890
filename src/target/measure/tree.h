// One thread's call tree, whose nodes lie in the raw file and are reached through GS.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "engine/thread.h"
#include "measure/edges.h"

// A node's distance in bytes from the root. The root is 0, and stands for none.
typedef uint32_t NodeOffset;

enum { TREE_MEMORY = THREAD_MEASURE_MEMORY };  // offset from GS

typedef struct Tree {
  RawNode *nodes;
  uint32_t count, capacity;
  uint32_t id;
  uint32_t region;  // that it began in
  Map starts;       // by region, once the thread has changed that: the child of the root from which its paths hang
  size_t references;
  bool is_full;
  bool is_copy;  // its thread has left it, and only suspended stacks still refer to it

  Arena tables;  // of children, where they outgrew their node
  // Edges that lead back to a node without being its calls, and those that no table had room for.
  struct Detour *detours;
  size_t detour_mask, detour_count;

  // For the measure of blocks per path.
  VECTOR(RawStretch *) stretches;
  RawStretch *next_stretch, *stretches_end;
} Tree;

static inline RawNode *tree_node(const Tree *tree, NodeOffset offset) {
  return (RawNode *)((uint8_t *)tree->nodes + offset);
}

// Inserted code looks for an edge in one slot only: at this distance in bytes, with the table's mask.
static inline uint32_t tree_slot_offset(Site site, CalleeId callee) { return site + callee * 0x9e3779b4U; }

// Takes an edge, and counts the call. Safe in a callout.
NodeOffset tree_descend(Thread *thread, Tree *tree, NodeOffset parent, uint64_t key);

// What tree_keep was given for a node and a subject, or 0. Safe in a callout.
uint32_t tree_recall(const Tree *tree, NodeOffset node, uint32_t subject);

// The rest needs the engine lock.

void tree_keep(Tree *tree, NodeOffset node, uint32_t subject, uint32_t value);

// Maps a new tree into the thread's area, in place of any other.
Tree *tree_new(Thread *thread);
// Call before the tree's memory is replaced: keeps a copy if stacks refer to it, and drops the thread's reference.
void tree_leave(Tree *tree);
void tree_release(Tree *tree);

// The start node of the thread's region, made like the one of the region before if need be.
NodeOffset tree_start_of_region(Thread *thread, Tree *tree, NodeOffset before);

// The node of `tree` with the same path as a node of `from`, made if need be. Paths start at `start` unless that is 0.
// `known` remembers the answers for one pair of trees.
NodeOffset tree_translate(Thread *thread, Tree *tree, NodeOffset start, const Tree *from, NodeOffset node, Map *known);
