// An iteration is a start of the loop's body. That is each execution of its head, unless the loop is tested at the
// top: then the last test of an entry starts nothing.
#include "query/loops/nest.h"

#include <sys/param.h>

#include "binary/flow/flow.h"
#include "x86/decode.h"

typedef struct {
  const RunGraph *graph;
  Adjacency adjacency;
  FlowGraph flow;  // a block for each node, and a last one that leads to every function's start
  RunLoop *loops;  // indexed like the flow's
} Nest;

static void add_successor(FlowGraph *flow, uint32_t to) {
  VECTOR_PUSH(&flow->successors, to);
  flow->blocks.items[flow->blocks.count - 1].successor_count++;
}

static void find_nest(Nest *nest) {
  const RunGraph *graph = nest->graph;
  FlowGraph *flow = &nest->flow;
  for (size_t node = 0; node < graph->nodes.count; node++) {
    VECTOR_PUSH(&flow->blocks, (FlowBlock){.first_successor = (uint32_t)flow->successors.count});
    for (size_t i = nest->adjacency.starts[node]; i < nest->adjacency.starts[node + 1]; i++) {
      uint32_t to = graph->edges.items[nest->adjacency.edges[i]].to;
      if (to != PROFILE_NONE) add_successor(flow, to);
    }
  }
  flow->entry = (uint32_t)flow->blocks.count;
  VECTOR_PUSH(&flow->blocks, (FlowBlock){.first_successor = (uint32_t)flow->successors.count});
  for (uint32_t node = 0; node < graph->nodes.count; node++)
    if (graph->nodes.items[node].is_entry) add_successor(flow, node);
  flow_find_loops(flow);
}

static uint32_t loop_of(const Nest *nest, uint32_t node) {
  return node == PROFILE_NONE ? NO_LOOP : nest->flow.blocks.items[node].loop;
}

static uint32_t depth_of(const Nest *nest, uint32_t loop) {
  return loop == NO_LOOP ? 0 : nest->flow.loops.items[loop].depth;
}

static bool holds(const Nest *nest, uint32_t loop, uint32_t node) {
  uint32_t inner = loop_of(nest, node);
  while (depth_of(nest, inner) > depth_of(nest, loop)) inner = nest->flow.loops.items[inner].parent;
  return inner == loop;
}

// Adds to the loops that hold `to` and not `from`.
static void add_entries(Nest *nest, uint32_t from, uint32_t to, uint64_t count) {
  uint32_t left = loop_of(nest, from), entered = loop_of(nest, to);
  while (left != entered) {
    if (depth_of(nest, left) > depth_of(nest, entered)) {
      left = nest->flow.loops.items[left].parent;
    } else {
      nest->loops[entered].entries += count;
      entered = nest->flow.loops.items[entered].parent;
    }
  }
}

static void count_entries(Nest *nest) {
  VECTOR_EACH(edge, &nest->graph->edges) add_entries(nest, edge->from, edge->to, edge->count);
  for (uint32_t i = 0; i < nest->graph->nodes.count; i++) {
    const Node *node = &nest->graph->nodes.items[i];
    uint32_t loop = loop_of(nest, i);
    if (node->is_entry)
      add_entries(nest, PROFILE_NONE, i, node->unexplained);
    else if (loop != NO_LOOP && nest->flow.loops.items[loop].header == i)
      nest->loops[loop].entries += node->unexplained;
  }
}

static const Edge *edge_of(const Nest *nest, uint32_t node, size_t index) {
  size_t at = nest->adjacency.starts[node] + index;
  return at < nest->adjacency.starts[node + 1] ? &nest->graph->edges.items[nest->adjacency.edges[at]] : NULL;
}

// The edge by which a node's conditional branch leaves the loop, or NULL.
static const Edge *exit_of(const Nest *nest, uint32_t loop, uint32_t node) {
  const Edge *edge;
  for (size_t i = 0; (edge = edge_of(nest, node, i)); i++)
    if (edge->kind <= EDGE_NOT_TAKEN && !edge->is_skipped && !holds(nest, loop, edge->to)) return edge;
  return NULL;
}

// Where control goes on to from a node, if that is only a jump.
static uint32_t past_lone_jump(const Nest *nest, uint32_t node) {
  const Node *subject = &nest->graph->nodes.items[node];
  bool is_lone =
      subject->flow == FLOW_JUMP && nest->graph->profile->blocks.items[subject->block].instruction_count == 1;
  return is_lone ? edge_of(nest, node, 0)->to : node;
}

// For each loop, the busiest node that chooses between leaving and going round, or PROFILE_NONE. The caller frees it.
static uint32_t *find_bottom_tests(const Nest *nest) {
  const Node *nodes = nest->graph->nodes.items;
  uint32_t *tests = memory_zeroed(nest->flow.loops.count, sizeof *tests);
  for (size_t i = 0; i < nest->flow.loops.count; i++) tests[i] = PROFILE_NONE;
  VECTOR_EACH(edge, &nest->graph->edges) {
    if (edge->kind > EDGE_NOT_TAKEN || edge->to == PROFILE_NONE) continue;
    const uint32_t heads[] = {edge->to, past_lone_jump(nest, edge->to)};
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
      uint32_t loop = loop_of(nest, heads[i]);
      if (loop == NO_LOOP || nest->flow.loops.items[loop].header != heads[i]) continue;
      if (!holds(nest, loop, edge->from) || !exit_of(nest, loop, edge->from)) continue;
      if (tests[loop] == PROFILE_NONE || nodes[edge->from].executions > nodes[tests[loop]].executions)
        tests[loop] = edge->from;
    }
  }
  return tests;
}

// The exit of the first branch from the head on, or NULL if that branch stays in the loop.
static const Edge *find_top_test(const Nest *nest, uint32_t loop) {
  uint32_t head = nest->flow.loops.items[loop].header;
  for (uint32_t node = head; loop_of(nest, node) == loop;) {
    const Edge *edge = edge_of(nest, node, 0);
    if (!edge || edge->kind <= EDGE_NOT_TAKEN) return exit_of(nest, loop, node);
    if (edge->kind == EDGE_INDIRECT || edge->to == head || edge->to == node) break;
    node = edge->to;
  }
  return NULL;
}

static void count_iterations(Nest *nest) {
  const Node *nodes = nest->graph->nodes.items;
  uint32_t *bottom_tests = find_bottom_tests(nest);
  for (uint32_t i = 0; i < nest->flow.loops.count; i++) {
    RunLoop *loop = &nest->loops[i];
    const Node *head = &nodes[nest->flow.loops.items[i].header];
    loop->head = head->block;
    loop->test = bottom_tests[i] == PROFILE_NONE ? head->block : nodes[bottom_tests[i]].block;
    loop->iterations = loop->head_executions = head->executions;
    const Edge *top_test = bottom_tests[i] == PROFILE_NONE ? find_top_test(nest, i) : NULL;
    if (!top_test) continue;
    loop->test = top_test->block;
    loop->iterations -= MIN(loop->iterations, top_test->count);
  }
  free(bottom_tests);
}

void nest_add_loops(const RunGraph *graph, RunLoops *loops) {
  Nest nest = {graph, .adjacency = adjacency_make(graph, false)};
  find_nest(&nest);
  uint32_t first = (uint32_t)loops->all.count;
  VECTOR_RESERVE(&loops->all, first + nest.flow.loops.count);
  nest.loops = loops->all.items + first;
  bool has_guess = false;  // a wrong one can take blocks from any loop of the function
  VECTOR_EACH(edge, &graph->edges) has_guess |= edge->is_guess;
  VECTOR_EACH(loop, &nest.flow.loops) {
    loops->all.items[loops->all.count++] =
        (RunLoop){.parent = loop->parent == NO_LOOP ? PROFILE_NONE : first + loop->parent,
                  .depth = loop->depth,
                  .is_estimated = has_guess};
  }
  count_entries(&nest);
  count_iterations(&nest);
  VECTOR_EACH(block, &graph->blocks) {
    uint32_t loop = loop_of(&nest, graph->nodes_of_blocks[*block]);
    if (loop != NO_LOOP) loops->of_blocks[*block] = first + loop;
  }
  adjacency_free(&nest.adjacency);
  flow_graph_free(&nest.flow);
}
