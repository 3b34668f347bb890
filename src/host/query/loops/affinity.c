// The cases of a switch end where its default case does, and the range check before the jump shows where that is. In
// a loop, they also lead back to the jump. So one search runs backwards from all those places at once.
#include "query/loops/affinity.h"

typedef struct {
  uint32_t *owners;
  VECTOR(uint32_t) queue;
} Search;

static void reach(Search *search, uint32_t node, uint32_t owner) {
  if (node == PROFILE_NONE || search->owners[node] != PROFILE_NONE) return;
  search->owners[node] = owner;
  VECTOR_PUSH(&search->queue, node);
}

static void start_at_defaults(const RunGraph *graph, Search *search) {
  VECTOR_EACH(edge, &graph->edges) {
    if (edge->kind > EDGE_NOT_TAKEN || edge->to == PROFILE_NONE || !graph->nodes.items[edge->to].is_source) continue;
    const Edge *other = edge->kind == EDGE_NOT_TAKEN ? edge + 1 : edge - 1;
    reach(search, other->to, edge->to);
  }
}

uint32_t *affinity_find(const RunGraph *graph) {
  Search search = {.owners = memory_zeroed(graph->nodes.count, sizeof(uint32_t))};
  for (size_t i = 0; i < graph->nodes.count; i++) search.owners[i] = PROFILE_NONE;
  start_at_defaults(graph, &search);
  for (uint32_t i = 0; i < graph->nodes.count; i++)
    if (graph->nodes.items[i].is_source) reach(&search, i, i);
  Adjacency arrivals = adjacency_make(graph, true);
  for (size_t next = 0; next < search.queue.count; next++) {
    uint32_t node = search.queue.items[next];
    for (size_t i = arrivals.starts[node]; i < arrivals.starts[node + 1]; i++)
      reach(&search, graph->edges.items[arrivals.edges[i]].from, search.owners[node]);
  }
  adjacency_free(&arrivals);
  VECTOR_FREE(&search.queue);
  return search.owners;
}
