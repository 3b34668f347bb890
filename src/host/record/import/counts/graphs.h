// The flow graphs of units, and how the uncounted arcs follow from the counted ones.
#pragma once

#include "import/counts/pieces.h"
#include "raw/format.h"

// How a unit's blocks are joined and counted. Most units have one of a few.
//
// Arc N of block B is numbered B * RAW_ARC_KINDS + N. A block's `in` vertex is 2B + 1, its `out` vertex 2B + 2, and
// the outside is 0.
typedef struct {
  uint16_t block_count;
  uint16_t counter_count;
  uint16_t derived_count;
  struct ShapeBlock {
    uint16_t taken, next;  // as in RawBlock
    uint16_t arcs, counted;
  } blocks[];  // followed by the counted arcs, then the derived ones in the order of their solution
} Shape;

typedef struct {
  const Shape *shape;
  uint32_t pieces[];  // of its blocks
} Graph;

// A zeroed one is empty. Processes that run the same code share graphs.
typedef struct {
  Map known;   // a hash of a unit's location and blocks to the latest such Graph
  Map shapes;  // likewise
  Arena arena;
} Graphs;

// `base` is where the unit's base is. NULL if the unit's counters do not determine its flow.
const Graph *graphs_intern(Graphs *graphs, Pieces *pieces, const RawUnit *unit, Location base);
// The same for a unit that is not likely to come again, and that lies in the pieces' arena.
const Graph *graphs_add(Graphs *graphs, Pieces *pieces, const RawUnit *unit, Location base);
void graphs_free(Graphs *graphs);

// The flow through one graph. Sums wrap, so a negative one has its top bit set.
typedef struct {
  const Shape *shape;
  uint64_t arcs[RAW_MAX_BLOCKS * RAW_ARC_KINDS];
  uint64_t surplus[2 * RAW_MAX_BLOCKS + 1];  // of each vertex: what is known to flow in, less what flows out
} GraphFlow;

// Start, give the nonzero counters and cuts, solve, and then read the arcs.
void graph_flow_start(GraphFlow *flow, const Shape *shape);
void graph_flow_count(GraphFlow *flow, uint32_t counter_in_graph, uint64_t value);
void graph_flow_cut(GraphFlow *flow, uint32_t block, bool past_body, uint64_t value);
void graph_flow_solve(GraphFlow *flow);

// A thread that was stopped inside the unit can make an arc seem negative; it then counts as zero.
static inline uint64_t graph_flow_arc(const GraphFlow *flow, uint32_t block, RawArc arc) {
  uint64_t value = flow->arcs[block * RAW_ARC_KINDS + arc];
  return value >> 63 ? 0 : value;
}
