// A block that ran more often than branches and returns explain is a target. With one indirect jump, that jump is its
// source. With more, or with exceptions, the binary's tables say which; and failing those, the counts and the order of
// the code suggest it.
#include "query/loops/indirect.h"

#include <sys/param.h>

#include "query/loops/affinity.h"
#include "x86/decode.h"

// How many sources a target is tried against, which keeps the guess linear.
enum { MAX_TRIALS = 256 };

typedef struct {
  uint32_t node;
  uint32_t source;  // of a target: its index, once chosen
  uint64_t count;   // not yet matched
} End;

typedef VECTOR(End) Ends;

typedef struct {
  Ends jumps, targets;
  Ends calls;  // those that did not always come back
} LooseEnds;

static void find_loose_ends(const RunGraph *graph, LooseEnds *ends) {
  ends->jumps.count = ends->targets.count = ends->calls.count = 0;
  uint64_t *left = memory_zeroed(graph->nodes.count, sizeof *left);
  VECTOR_EACH(edge, &graph->edges) left[edge->from] += edge->count;
  for (uint32_t i = 0; i < graph->nodes.count; i++) {
    const Node *node = &graph->nodes.items[i];
    if (node->is_source) VECTOR_PUSH(&ends->jumps, (End){i, .count = node->executions});
    if (node->unexplained && !node->is_entry) VECTOR_PUSH(&ends->targets, (End){i, PROFILE_NONE, node->unexplained});
    if (flow_is_call(node->flow) && left[i] < node->executions)
      VECTOR_PUSH(&ends->calls, (End){i, .count = node->executions - left[i]});
  }
  free(left);
}

static uint64_t sum_of(const Ends *ends) {
  uint64_t sum = 0;
  VECTOR_EACH(end, ends) sum += end->count;
  return sum;
}

// Whether each node can be reached from a function's start. The caller frees the result.
static bool *reachable_nodes(const RunGraph *graph) {
  bool *reached = memory_zeroed(graph->nodes.count, sizeof *reached);
  Adjacency adjacency = adjacency_make(graph, false);
  VECTOR(uint32_t) pending = {0};
  for (uint32_t i = 0; i < graph->nodes.count; i++)
    if (graph->nodes.items[i].is_entry) VECTOR_PUSH(&pending, i);
  while (pending.count) {
    uint32_t node = pending.items[--pending.count];
    if (node == PROFILE_NONE || reached[node]) continue;
    reached[node] = true;
    for (size_t i = adjacency.starts[node]; i < adjacency.starts[node + 1]; i++)
      VECTOR_PUSH(&pending, graph->edges.items[adjacency.edges[i]].to);
  }
  VECTOR_FREE(&pending);
  adjacency_free(&adjacency);
  return reached;
}

// The nearest jump with enough executions left, looking first at the `before` that precede the target.
static uint32_t nearest_jump(const Ends *jumps, size_t before, uint64_t count) {
  for (size_t i = before; i-- > 0 && before - i <= MAX_TRIALS;)
    if (jumps->items[i].count >= count) return (uint32_t)i;
  for (size_t i = before; i < MIN(jumps->count, before + MAX_TRIALS); i++)
    if (jumps->items[i].count >= count) return (uint32_t)i;
  return PROFILE_NONE;
}

static int compare_nodes(const void *left, const void *right) {
  return (((const End *)left)->node > ((const End *)right)->node) -
         (((const End *)left)->node < ((const End *)right)->node);
}

// A stray target is seldom as busy as a jump's own, so the busiest choose first.
static int compare_counts(const void *left_item, const void *right_item) {
  const End *left = left_item, *right = right_item;
  return left->count == right->count ? compare_nodes(left, right) : left->count > right->count ? -1 : 1;
}

static void match_by_affinity(const RunGraph *graph, LooseEnds *ends) {
  uint32_t *owners = affinity_find(graph);
  VECTOR_SORT(&ends->targets, compare_counts);
  VECTOR_EACH(target, &ends->targets) {
    End *jump =
        bsearch(&(End){.node = owners[target->node]}, ends->jumps.items, ends->jumps.count, sizeof(End), compare_nodes);
    if (!jump || jump->count < target->count) continue;
    jump->count -= target->count;
    target->source = (uint32_t)(jump - ends->jumps.items);
  }
  VECTOR_SORT(&ends->targets, compare_nodes);
  free(owners);
}

// Gives each other target to one jump, since cases tend to follow their switch. False if that cannot be done.
static bool share_out_targets(LooseEnds *ends) {
  size_t before = 0;
  uint64_t thrown = sum_of(&ends->calls);
  VECTOR_EACH(target, &ends->targets) {
    if (target->source != PROFILE_NONE) continue;
    while (before < ends->jumps.count && ends->jumps.items[before].node < target->node) before++;
    target->source = nearest_jump(&ends->jumps, before, target->count);
    if (target->source != PROFILE_NONE)
      ends->jumps.items[target->source].count -= target->count;
    else if (target->count > thrown)
      return false;
    else
      thrown -= target->count;
  }
  return true;
}

// Takes the edges back, and returns false, if they leave a jump out of reach.
static bool try_separate_hubs(RunGraph *graph, const LooseEnds *ends) {
  size_t first_hub = graph->nodes.count, first_edge = graph->edges.count;
  bool is_guess = ends->jumps.count > 1 || ends->calls.count;
  VECTOR_EACH(jump, &ends->jumps) graph_join_hub(graph, jump->node, PROFILE_NONE, is_guess);
  VECTOR_EACH(target, &ends->targets) {
    if (target->source != PROFILE_NONE)
      graph_add_indirect_edge(graph, (uint32_t)first_hub + target->source, target->node, is_guess);
  }
  bool *reached = reachable_nodes(graph), are_all_reached = true;
  VECTOR_EACH(jump, &ends->jumps) are_all_reached &= reached[jump->node];
  free(reached);
  if (are_all_reached) return true;
  VECTOR_EACH(jump, &ends->jumps) graph->nodes.items[jump->node].is_source = true;
  graph->nodes.count = first_hub;
  graph->edges.count = first_edge;
  return false;
}

// As suits computed gotos, which may all go to the same places.
static void add_common_hub(RunGraph *graph, const LooseEnds *ends, bool is_guess) {
  uint32_t hub = PROFILE_NONE;
  VECTOR_EACH(jump, &ends->jumps) hub = graph_join_hub(graph, jump->node, hub, is_guess);
  VECTOR_EACH(target, &ends->targets) graph_add_indirect_edge(graph, hub, target->node, is_guess);
}

// By the paths from the targets; failing that by their addresses alone; failing that, not at all.
static void guess_jumps(RunGraph *graph, LooseEnds *ends) {
  match_by_affinity(graph, ends);
  if (share_out_targets(ends) && try_separate_hubs(graph, ends)) return;
  find_loose_ends(graph, ends);
  if (share_out_targets(ends) && try_separate_hubs(graph, ends)) return;
  add_common_hub(graph, ends, ends->jumps.count > 1);
}

// A call that only a handler leads to, such as _Unwind_Resume, would make a cycle of that handler.
static void guess_exceptions(RunGraph *graph, LooseEnds *ends) {
  bool *reached = reachable_nodes(graph);
  size_t next = 0;
  VECTOR_EACH(pad, &ends->targets) {
    for (; !reached[pad->node] && pad->count && next < ends->calls.count; next++) {
      End *call = &ends->calls.items[next];
      if (!reached[call->node]) continue;
      graph_add_indirect_edge(graph, call->node, pad->node, true);
      uint64_t matched = MIN(call->count, pad->count);
      pad->count -= matched;
      call->count -= matched;
      if (call->count) break;
    }
  }
  free(reached);
}

static void reweigh(RunGraph *graph, const BlockCount *counts, LooseEnds *ends) {
  graph_weigh(graph, counts);
  find_loose_ends(graph, ends);
}

void indirect_add_edges(RunGraph *graph, TableReader *tables, const BlockCount *counts) {
  LooseEnds ends = {0};
  find_loose_ends(graph, &ends);
  bool is_ambiguous = ends.targets.count && (ends.jumps.count > 1 || ends.calls.count);
  bool has_tables = is_ambiguous && tables_add_edges(tables, graph);
  if (has_tables) reweigh(graph, counts, &ends);
  if (has_tables) ends.calls.count = 0;
  if (ends.targets.count && ends.jumps.count) {
    guess_jumps(graph, &ends);
    reweigh(graph, counts, &ends);
  }
  if (!has_tables && ends.targets.count && ends.calls.count) guess_exceptions(graph, &ends);
  VECTOR_FREE(&ends.jumps);
  VECTOR_FREE(&ends.targets);
  VECTOR_FREE(&ends.calls);
}
