// Call paths in the raw file. Each thread has a tree of its own for each region, and each node is one way of reaching
// a function: an edge taken from a parent node.
#pragma once

#include "raw/format.h"

enum {
  RAW_DEFAULT_MAX_NODES = 4 << 20,
  RAW_MAX_NODES = 32 << 20,  // the most that RawHeader.max_nodes may ask for
  RAW_MAX_TREE_DEPTH = 2000,
};

typedef enum {
  RAW_EDGE_START,      // to where a thread began, which may be in the middle of a function; it has no site
  RAW_EDGE_CALL,       // the site is a call
  RAW_EDGE_TAIL_CALL,  // the site is a jump, and the callee is a function's entry or that of a cold part
  RAW_EDGE_JUMP,       // the site is a jump into the middle of another function, or of a cold part: no call at all
  RAW_EDGE_SIGNAL,     // to a handler, from the node that was interrupted; it has no site
  RAW_EDGE_STACK,      // to the first code on a new stack, from the thread's start node; it has no site
} RawEdgeKind;

// PLT stubs get no node: the site is the call or jump that led to the stub, the callee is where the stub went, and the
// stub's instructions are the caller's own. That may be the dynamic linker's resolver, which then makes a tail call.
typedef struct {
  RawRecord record;
  uint32_t id;
  uint32_t kind;                          // RawEdgeKind
  uint32_t site_mapping, callee_mapping;  // 0 with no site, or for a callee that is not code
  TargetAddress site;                     // of the instruction itself
  TargetAddress callee;
} RawEdge;

// Recursion is folded: an edge that is already on the path leads back to its node there, if that leaves the same
// functions on the path. So a function's inclusive cost is that of its outermost nodes, and a node's calls are all made
// at its edge's site, though not all from its parent. Direct recursion still has a node for each recursive site.
//
// Past the limits on depth and on nodes, calls stay in the caller's node, and a warning says so.
// A forked child starts with a copy of the path that forked, with no calls and no instructions.
typedef struct {
  uint64_t key;  // the engine's own. In node 0, the low half is the offset in bytes of the node running now.
  uint64_t
      instructions;  // its own. Those of the running node lag: it is owed all that the tree lacks of the flat count.
  uint64_t calls;
  uint32_t parent;  // a lower index
  uint32_t edge;    // stored last; 0 in a node not yet used, and in node 0, the root, which stands for no code
  struct {          // the engine's own table of children
    uint32_t *slots;
    uint32_t mask;
    uint16_t count, misses;
    uint32_t first_slots[4];
  } children;
} RawNode;

// Part of a tree: room for `count` nodes, from index first_node on.
typedef struct {
  RawRecord record;
  uint32_t tree;
  uint32_t thread;
  uint32_t region;
  uint32_t first_node;
  uint32_t count;
  uint32_t unused;
  uint64_t offset;  // in the raw file
} RawNodes;

enum { RAW_MAX_STRETCHES = 8 << 20 };  // per address space

// Straight-line code, and how often it ran in a node. Stretches overlap, and an instruction's count is their sum.
typedef struct {
  TargetAddress address;
  int64_t runs;  // updated in place
  uint32_t mapping;
  uint32_t node;
  uint32_t size;  // stored last; 0 in an item not yet used
  uint32_t unused;
} RawStretch;

typedef struct {
  RawRecord record;
  uint32_t tree;
  uint32_t unused;
  RawStretch items[];
} RawStretches;
