// A thread's tree of paths among the probed functions. paths.h finds and adds them.
#pragma once

#include "agent/agent.h"
#include "raw/paths.h"
#include "runtime/timers.h"

enum { PATH_BRANCH_BITS = 2 };

typedef struct {
  const Timeable *callee;
  TargetAddress site;  // within the instruction; 0 if the call came from code without probes
  bool is_tail_call;
} Edge;

static inline uint64_t edge_hash(Edge edge) { return ((uintptr_t)edge.callee + edge.site) * 0x9e3779b97f4a7c15u; }

typedef struct Path Path;

// A node of a search tree that branches on the bits of a hash.
typedef struct Way {
  const Timeable *callee;
  TargetAddress site;
  Path *to;
  RawNode *counted;  // where the calls go: the path's node, or else one that nobody reads
  struct Way *branches[1 << PATH_BRANCH_BITS];
} Way;

struct Path {
  Way *ways;
  Path *parent;
  Edge edge;
  RawNode *node;
  uint32_t index;
};

typedef struct {
  RawRoot *root;
  RawCell *next, *end;
  struct KnownEdge *edges;
  Way detour;  // for a call that gets no path
  RawNode spare;
} Tree;
