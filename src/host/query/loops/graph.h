// The control flow that a run took through one family: functions that jump into the middle of one another.
#pragma once

#include "base/map.h"
#include "query/filter.h"

// In the order in which they claim a node's executions. The counts of the first three are recorded.
typedef enum {
  EDGE_TAKEN,      // a conditional branch's
  EDGE_NOT_TAKEN,  // the same
  EDGE_ALWAYS,     // a jump, or running on
  EDGE_RETURN,     // from a call to the instruction after it
  EDGE_INDIRECT,   // from a hub to a jump's target, or from a call to a landing pad
} RunEdgeKind;

typedef struct {
  uint32_t from, to;  // nodes; `to` is PROFILE_NONE for code that never ran, or that is another family's
  uint32_t block;     // the one that it leaves, or PROFILE_NONE for a hub
  uint8_t kind;       // RunEdgeKind
  bool is_guess;
  bool is_skipped;  // the branch always jumped forward, over code that never ran
  uint64_t count;
} Edge;

// All the blocks at one address, which are several where code was rewritten. Or else a hub, which has no code: the
// point that jumps through one table go through.
typedef struct {
  uint32_t block;  // the first; for a hub, that of its first jump
  uint8_t flow;    // the Flow of that block's last instruction
  bool is_hub;
  bool is_entry;   // a function's start, which was reached from outside the family
  bool is_source;  // it ends in an indirect jump whose targets are still to be found
  uint64_t executions;
  uint64_t unexplained;  // the executions that no edge accounts for
} Node;

typedef struct {
  const Profile *profile;
  VECTOR(uint32_t) blocks;
  VECTOR(Node) nodes;
  VECTOR(Edge) edges;         // a branch's EDGE_TAKEN follows its EDGE_NOT_TAKEN
  uint32_t *nodes_of_blocks;  // indexed like the profile's blocks; good for this family's
  Map by_address;             // to a node plus one
} RunGraph;

// How a block ends.
typedef struct {
  uint64_t target;  // of a direct branch
  uint8_t flow;     // Flow
  bool is_through_got;
} Ending;

// Replaces the graph's nodes and edges with those of its blocks, as far as the code alone shows them, and weighs them.
// `endings` and `counts` are indexed like the profile's blocks.
void graph_build(RunGraph *graph, const Ending *endings, const BlockCount *counts);
// Sets every count of the nodes and edges.
void graph_weigh(RunGraph *graph, const BlockCount *counts);
void graph_free(RunGraph *graph);

// PROFILE_NONE when no block of the family starts there.
static inline uint32_t graph_node_at(const RunGraph *graph, uint64_t address) {
  return (uint32_t)map_get(&graph->by_address, address) - 1;
}

// Leads an indirect jump to a hub, or to a new one for PROFILE_NONE. Returns the hub.
uint32_t graph_join_hub(RunGraph *graph, uint32_t jump, uint32_t hub, bool is_guess);
void graph_add_indirect_edge(RunGraph *graph, uint32_t from, uint32_t to, bool is_guess);

// Edges by node: those of node N are edges[starts[N]] up to edges[starts[N + 1]].
typedef struct {
  uint32_t *starts, *edges;
} Adjacency;

// The edges that leave each node, or with of_arrivals those that come to it.
Adjacency adjacency_make(const RunGraph *graph, bool of_arrivals);
void adjacency_free(Adjacency *adjacency);
