// Finds loop nests by Tarjan's method. After one depth-first search, each block that a back edge points to gathers
// the blocks that reach that edge, inner loops first; a finished loop collapses into its header.
#include "binary/flow/flow.h"
#include "binary/flow/reader.h"

#define NONE UINT32_MAX

typedef struct {
  uint32_t from;
  uint32_t to;
  uint32_t next;  // in a list of edges
} Edge;

typedef struct {
  uint32_t number;      // in the order of the search; NONE until it is reached
  uint32_t next_edge;   // the successor to look at next
  uint32_t ancestor;    // itself while it is on the search's path; then towards the nearest block that still is
  uint32_t collapsed;   // towards the header of the outermost loop found so far that holds it
  uint32_t header;      // of the innermost loop that holds it, not counting its own
  uint32_t back_edges;  // those that point to it
  uint32_t entries;     // other edges to it, or to what collapsed into it, from within the subtree under study
  uint32_t deferred;    // edges for which it is the lowest common ancestor of both ends
  uint32_t stand_in;    // a jump with the same list of successors, which is then taken as its only successor
} Node;

typedef struct {
  FlowGraph *graph;
  Node *nodes;
  VECTOR(Edge) edges;
  VECTOR(uint32_t) order;
  VECTOR(uint32_t) stack;
} Finder;

// Follows one of a Node's links to its end, halving the path.
#define FIND(nodes, block, link)                             \
  while ((nodes)[block].link != (block)) {                   \
    (nodes)[block].link = (nodes)[(nodes)[block].link].link; \
    (block) = (nodes)[block].link;                           \
  }

static uint32_t nearest_on_path(Node *nodes, uint32_t block) {
  FIND(nodes, block, ancestor);
  return block;
}

static uint32_t outermost(Node *nodes, uint32_t block) {
  FIND(nodes, block, collapsed);
  return block;
}

static void add_edge(Finder *finder, uint32_t from, uint32_t to, uint32_t *list) {
  VECTOR_PUSH(&finder->edges, (Edge){from, to, *list});
  *list = (uint32_t)finder->edges.count - 1;
}

static uint32_t next_successor(Finder *finder, uint32_t from) {
  Node *node = &finder->nodes[from];
  const FlowBlock *block = &finder->graph->blocks.items[from];
  uint32_t index = node->next_edge++;
  if (node->stand_in != NONE) return index ? NONE : node->stand_in;
  return index < block->successor_count ? finder->graph->successors.items[block->first_successor + index] : NONE;
}

// Jumps that share a list of successors would make the number of edges quadratic. The first one reached keeps it.
static void enter(Finder *finder, uint32_t index, Map *lists) {
  finder->nodes[index].number = (uint32_t)finder->order.count;
  VECTOR_PUSH(&finder->order, index);
  VECTOR_PUSH(&finder->stack, index);
  const FlowBlock *block = &finder->graph->blocks.items[index];
  if (block->flow != FLOW_INDIRECT_JUMP || !block->successor_count) return;
  finder->nodes[index].stand_in = (uint32_t)map_get(lists, block->first_successor) - 1;
  if (finder->nodes[index].stand_in == NONE) map_put(lists, block->first_successor, index + 1);
}

static void search(Finder *finder, uint32_t root, Map *lists) {
  Node *nodes = finder->nodes;
  if (nodes[root].number != NONE) return;
  enter(finder, root, lists);
  while (finder->stack.count) {
    uint32_t from = finder->stack.items[finder->stack.count - 1];
    uint32_t to = next_successor(finder, from);
    if (to == NONE) {
      if (--finder->stack.count) nodes[from].ancestor = finder->stack.items[finder->stack.count - 1];
    } else if (nodes[to].number == NONE) {
      add_edge(finder, from, to, &nodes[from].deferred);
      enter(finder, to, lists);
    } else if (nodes[to].number >= nodes[root].number) {
      uint32_t common = nearest_on_path(nodes, to);
      add_edge(finder, from, to, common == to ? &nodes[to].back_edges : &nodes[common].deferred);
    }
  }
}

static void gather(Finder *finder, uint32_t header, uint32_t edges) {
  Node *nodes = finder->nodes;
  for (uint32_t edge = edges; edge != NONE; edge = finder->edges.items[edge].next) {
    uint32_t member = outermost(nodes, finder->edges.items[edge].from);
    if (member == header) continue;
    nodes[member].header = nodes[member].collapsed = header;
    VECTOR_PUSH(&finder->stack, member);
  }
}

// An edge comes into play only once both its ends are under the header, so that side entries cost nothing.
static void collapse(Finder *finder, uint32_t header) {
  Node *nodes = finder->nodes;
  for (uint32_t index = nodes[header].deferred; index != NONE;) {
    Edge *edge = &finder->edges.items[index];
    uint32_t next = edge->next;
    uint32_t *entries = &nodes[outermost(nodes, edge->to)].entries;
    edge->next = *entries;
    *entries = index;
    index = next;
  }
  gather(finder, header, nodes[header].back_edges);
  while (finder->stack.count) gather(finder, header, nodes[finder->stack.items[--finder->stack.count]].entries);
}

static void record_loops(const Finder *finder) {
  FlowGraph *graph = finder->graph;
  VECTOR_EACH(index, &finder->order) {
    const Node *node = &finder->nodes[*index];
    uint32_t loop = node->header == NONE ? NO_LOOP : graph->blocks.items[node->header].loop;
    if (node->back_edges != NONE) {
      VECTOR_PUSH(&graph->loops, (FlowLoop){*index, loop, loop == NO_LOOP ? 1 : graph->loops.items[loop].depth + 1});
      loop = (uint32_t)graph->loops.count - 1;
    }
    graph->blocks.items[*index].loop = loop;
  }
}

void flow_find_loops(FlowGraph *graph) {
  uint32_t count = (uint32_t)graph->blocks.count;
  if (!count) return;
  Finder finder = {.graph = graph, .nodes = memory_zeroed(count, sizeof(Node))};
  for (uint32_t i = 0; i < count; i++) finder.nodes[i] = (Node){NONE, 0, i, i, NONE, NONE, NONE, NONE, NONE};
  Map lists = {0};
  search(&finder, graph->entry, &lists);
  for (uint32_t i = 0; i < count; i++) search(&finder, i, &lists);
  for (size_t i = finder.order.count; i-- > 0;) collapse(&finder, finder.order.items[i]);
  record_loops(&finder);
  map_free(&lists);
  free(finder.nodes);
  VECTOR_FREE(&finder.edges);
  VECTOR_FREE(&finder.order);
  VECTOR_FREE(&finder.stack);
}
