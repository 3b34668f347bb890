// A depth-first search along edges that still carry flow. Each cycle that it meets loses its least flow, which empties
// an edge; the search then backs up to that edge.
#include "query/flow_laps.h"

#include <stdbool.h>

// Edges are numbered from 1 here, so that 0 is none.
typedef struct {
  uint32_t edge;   // the one being followed, or the next to try
  uint32_t depth;  // its place in the path plus one, or 0
} Visit;

typedef struct {
  FlowEdge *edges;
  uint32_t *siblings;  // for each edge, the next from the same node
  Visit *visits;
  uint32_t *path;
  uint32_t depth;
} Search;

static FlowEdge *edge_at(const Search *search, uint32_t place) {
  return &search->edges[search->visits[search->path[place]].edge - 1];
}

static void enter(Search *search, uint32_t node) {
  search->path[search->depth++] = node;
  search->visits[node].depth = search->depth;
}

static void leave(Search *search) { search->visits[search->path[--search->depth]].depth = 0; }

// The cycle is the path from `start` on.
static uint64_t cancel(Search *search, uint32_t start) {
  uint32_t weakest = start;
  for (uint32_t place = start; place < search->depth; place++)
    if (edge_at(search, place)->flow < edge_at(search, weakest)->flow) weakest = place;
  uint64_t laps = edge_at(search, weakest)->flow;
  for (uint32_t place = start; place < search->depth; place++) edge_at(search, place)->flow -= laps;
  while (search->depth > weakest + 1) leave(search);
  return laps;
}

static uint64_t search_from(Search *search, uint32_t root) {
  uint64_t laps = 0;
  for (enter(search, root); search->depth;) {
    Visit *visit = &search->visits[search->path[search->depth - 1]];
    if (!visit->edge) {
      leave(search);
      continue;
    }
    const FlowEdge *edge = &search->edges[visit->edge - 1];
    const Visit *next = &search->visits[edge->to];
    if (!edge->flow || !next->edge)
      visit->edge = search->siblings[visit->edge - 1];
    else if (next->depth)
      laps += cancel(search, next->depth - 1);
    else
      enter(search, edge->to);
  }
  return laps;
}

uint64_t flow_take_laps(FlowEdges *edges, uint32_t node_count) {
  bool goes_back = false;
  VECTOR_EACH(edge, edges) goes_back |= edge->to <= edge->from;
  if (!goes_back) return 0;
  Search search = {edges->items, memory_zeroed(edges->count, sizeof(uint32_t)),
                   memory_zeroed(node_count, sizeof(Visit)), memory_zeroed(node_count, sizeof(uint32_t)), 0};
  for (uint32_t i = 0; i < edges->count; i++) {
    Visit *from = &search.visits[edges->items[i].from];
    search.siblings[i] = from->edge;
    from->edge = i + 1;
  }
  uint64_t laps = 0;
  for (uint32_t node = 0; node < node_count; node++) laps += search_from(&search, node);
  free(search.siblings);
  free(search.visits);
  free(search.path);
  return laps;
}
