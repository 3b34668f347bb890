// Splits a function's instructions by the innermost call that the user's code made on the way to it.
#include "compare/gate/own_caller.h"

#include <string.h>

#include "query/code.h"

typedef struct {
  uint64_t values[SIDE_COUNT];
  uint64_t largest;      // of one path in the new run
  uint32_t node;         // the first such path
  const PathEdge *edge;  // the call on that path
} Caller;

static void add_node(const Comparison *comparison, Side side, const Paths *paths, uint32_t node, Caller *callers) {
  uint32_t call = query_own_call(comparison->runs[side]->query, node);
  if (!call) return;
  const PathEdge *edge = paths_edge(paths, call);
  Caller *caller = &callers[comparison_pair_of(comparison, side, edge->caller)];
  uint64_t instructions = paths->instructions[node];
  caller->values[side] += instructions;
  if (side == SIDE_OLD || instructions < caller->largest || (instructions == caller->largest && node > caller->node))
    return;
  caller->largest = instructions;
  caller->node = node;
  caller->edge = edge;
}

static void add_side(const Comparison *comparison, Side side, const CostPair *function, NodeIndex *index,
                     Caller *callers) {
  const RunCosts *run = comparison->runs[side];
  if (!run->query || !profile_has_paths(run->profile) || !function->of[side]) return;
  const Paths *paths = query_paths(run->query);
  node_index_make(index, paths);
  for (size_t i = 0; i < paths->edges.count; i++) {
    uint32_t callee = paths->edges.items[i].callee;
    if (callee == PROFILE_NONE || run->item_of[LEVEL_FUNCTION][callee] != function->of[side]->index ||
        query_ownership(run->query)->functions[callee])
      continue;
    NODES_OF_EDGE(node, index, i) add_node(comparison, side, paths, node, callers);
  }
}

static int64_t growth_of(const Caller *caller) {
  return (int64_t)(caller->values[SIDE_NEW] - caller->values[SIDE_OLD]);
}

const char *own_caller_find(const Comparison *comparison, const CostPair *function, NodeIndex *indexes, Arena *arena) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  Caller *callers = memory_zeroed(pairs->count, sizeof *callers), *best = NULL;
  for (Side side = 0; side < SIDE_COUNT; side++) add_side(comparison, side, function, &indexes[side], callers);
  for (Caller *caller = callers; caller < callers + pairs->count; caller++)
    if (caller->edge && (!best || growth_of(caller) > growth_of(best))) best = caller;
  const char *result = NULL;
  if (best) {
    const RunCosts *run = comparison->runs[SIDE_NEW];
    ProfileLine site = query_line_of_call(run->query, best->edge->caller, best->edge->site);
    const char *name = pair_item(&pairs->items[best - callers])->name,
               *file = profile_file_path(run->profile, site.file);
    result = file ? arena_format(arena, "%s (%s:%u)", name, basename(file), site.line) : name;
  }
  free(callers);
  return result;
}
