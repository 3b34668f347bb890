// Branches have counts of their own. What they leave of a block's executions came by a return or an indirect edge.
#include "query/loops/graph.h"

#include <sys/param.h>

#include "x86/decode.h"

static void add_nodes(RunGraph *graph, const Ending *endings) {
  const Profile *profile = graph->profile;
  VECTOR_EACH(index, &graph->blocks) {
    const ProfileBlock *block = &profile->blocks.items[*index];
    const ProfileFunction *function = &profile->functions.items[block->function];
    uint32_t node = graph_node_at(graph, block->address);
    if (node == PROFILE_NONE) {
      const Ending *ending = &endings[*index];
      node = (uint32_t)graph->nodes.count;
      VECTOR_PUSH(&graph->nodes,
                  (Node){*index, ending->flow,
                         .is_entry = block->address == function->address && function->parent == PROFILE_NONE,
                         .is_source = ending->flow == FLOW_INDIRECT_JUMP && !ending->is_through_got});
      map_put(&graph->by_address, block->address, node + 1);
    }
    graph->nodes_of_blocks[*index] = node;
  }
}

static void add_edges(RunGraph *graph, uint32_t index, const Ending *ending) {
  const ProfileBlock *block = &graph->profile->blocks.items[index];
  uint64_t end = block->address + block->size;
  Edge next = {graph->nodes_of_blocks[index], graph_node_at(graph, end), index, .kind = EDGE_ALWAYS};
  Edge branch = next;
  Flow flow = ending->flow;
  if (flow_is_conditional(flow) || flow == FLOW_JUMP) branch.to = graph_node_at(graph, ending->target);
  if (flow_is_conditional(flow)) {
    branch.kind = EDGE_TAKEN;
    next.kind = EDGE_NOT_TAKEN;
    next.is_skipped = next.to == PROFILE_NONE && ending->target > end;
    VECTOR_PUSH(&graph->edges, next);
    VECTOR_PUSH(&graph->edges, branch);
  } else if (flow == FLOW_JUMP) {
    VECTOR_PUSH(&graph->edges, branch);
  } else if (flow != FLOW_INDIRECT_JUMP && flow != FLOW_RETURN && flow != FLOW_FAR && next.to != PROFILE_NONE) {
    if (flow != FLOW_NONE) next.kind = EDGE_RETURN;
    if (flow == FLOW_NONE || !graph->nodes.items[next.to].is_entry) VECTOR_PUSH(&graph->edges, next);
  }
}

// The code after a call that never came back is no part of its path.
static void drop_unused_returns(RunGraph *graph) {
  size_t kept = 0;
  VECTOR_EACH(edge, &graph->edges) {
    if (edge->kind != EDGE_RETURN || edge->count) graph->edges.items[kept++] = *edge;
  }
  graph->edges.count = kept;
}

void graph_build(RunGraph *graph, const Ending *endings, const BlockCount *counts) {
  graph->nodes.count = graph->edges.count = 0;
  map_free(&graph->by_address);
  add_nodes(graph, endings);
  VECTOR_EACH(block, &graph->blocks) add_edges(graph, *block, &endings[*block]);
  graph_weigh(graph, counts);
  drop_unused_returns(graph);
  VECTOR_EACH(node, &graph->nodes) node->is_entry &= node->unexplained != 0;
}

static void claim(RunGraph *graph, Edge *edge, uint64_t count) {
  edge->count = count;
  if (edge->to == PROFILE_NONE) return;
  Node *to = &graph->nodes.items[edge->to];
  if (to->is_hub) to->executions += count;
  uint64_t explained = MIN(count, to->unexplained);
  to->unexplained -= explained;
  if (edge->kind >= EDGE_RETURN) edge->count = explained;
}

void graph_weigh(RunGraph *graph, const BlockCount *counts) {
  VECTOR_EACH(node, &graph->nodes) node->executions = 0;
  VECTOR_EACH(block, &graph->blocks)
  graph->nodes.items[graph->nodes_of_blocks[*block]].executions += counts[*block].executions;
  VECTOR_EACH(node, &graph->nodes) node->unexplained = node->executions;
  VECTOR_EACH(edge, &graph->edges) {
    if (edge->kind >= EDGE_RETURN) continue;
    BlockCount count = counts[edge->block];
    claim(graph, edge, edge->kind == EDGE_TAKEN ? count.taken : count.executions - count.taken);
  }
  for (RunEdgeKind kind = EDGE_RETURN; kind <= EDGE_INDIRECT; kind++) {
    VECTOR_EACH(edge, &graph->edges) {
      if (edge->kind == kind) claim(graph, edge, graph->nodes.items[edge->from].executions);
    }
  }
}

void graph_free(RunGraph *graph) {
  VECTOR_FREE(&graph->blocks);
  VECTOR_FREE(&graph->nodes);
  VECTOR_FREE(&graph->edges);
  free(graph->nodes_of_blocks);
  map_free(&graph->by_address);
}

uint32_t graph_join_hub(RunGraph *graph, uint32_t jump, uint32_t hub, bool is_guess) {
  uint32_t block = graph->nodes.items[jump].block;
  if (hub == PROFILE_NONE) {
    hub = (uint32_t)graph->nodes.count;
    VECTOR_PUSH(&graph->nodes, (Node){block, .is_hub = true});
  }
  graph->nodes.items[jump].is_source = false;
  VECTOR_PUSH(&graph->edges, (Edge){jump, hub, block, EDGE_ALWAYS, .is_guess = is_guess});
  return hub;
}

void graph_add_indirect_edge(RunGraph *graph, uint32_t from, uint32_t to, bool is_guess) {
  VECTOR_PUSH(&graph->edges, (Edge){from, to, PROFILE_NONE, EDGE_INDIRECT, .is_guess = is_guess});
}

// Edges that lead nowhere are put after the last node's.
static size_t end_of(const RunGraph *graph, const Edge *edge, bool is_arrival) {
  return is_arrival ? MIN(edge->to, graph->nodes.count) : edge->from;
}

Adjacency adjacency_make(const RunGraph *graph, bool of_arrivals) {
  Adjacency adjacency = {memory_zeroed(graph->nodes.count + 1, sizeof(uint32_t)),
                         memory_zeroed(graph->edges.count, sizeof(uint32_t))};
  VECTOR_EACH(edge, &graph->edges) adjacency.starts[end_of(graph, edge, of_arrivals)]++;
  for (size_t i = 0; i < graph->nodes.count; i++) adjacency.starts[i + 1] += adjacency.starts[i];
  for (uint32_t i = (uint32_t)graph->edges.count; i--;)
    adjacency.edges[--adjacency.starts[end_of(graph, &graph->edges.items[i], of_arrivals)]] = i;
  return adjacency;
}

void adjacency_free(Adjacency *adjacency) {
  free(adjacency->starts);
  free(adjacency->edges);
}
