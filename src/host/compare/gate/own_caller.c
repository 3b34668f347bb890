// Splits a function's instructions by the innermost call that the user's code made on the way to it.
#include "compare/gate/own_caller.h"

#include <string.h>

#include "query/code.h"

typedef struct {
  uint64_t values[SIDE_COUNT];
  uint64_t largest;      // of one path in the new run
  const PathEdge *edge;  // the call on that path
} Caller;

static void add_side(const Comparison *comparison, Side side, const CostPair *function, Caller *callers) {
  const RunCosts *run = comparison->runs[side];
  if (!run->query || !profile_has_paths(run->profile) || !function->of[side]) return;
  const Paths *paths = query_paths(run->query);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    if (costs_item_at(run, node, LEVEL_FUNCTION) != function->of[side]->index || !query_own_call(run->query, node) ||
        query_ownership(run->query)->functions[paths_edge(paths, node)->callee])
      continue;
    const PathEdge *edge = paths_edge(paths, query_own_call(run->query, node));
    Caller *caller = &callers[comparison_pair_of(comparison, side, edge->caller)];
    uint64_t instructions = paths->instructions[node];
    caller->values[side] += instructions;
    if (side == SIDE_OLD || instructions <= caller->largest) continue;
    caller->largest = instructions;
    caller->edge = edge;
  }
}

static int64_t growth_of(const Caller *caller) {
  return (int64_t)(caller->values[SIDE_NEW] - caller->values[SIDE_OLD]);
}

const char *own_caller_find(const Comparison *comparison, const CostPair *function, Arena *arena) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  Caller *callers = memory_zeroed(pairs->count, sizeof *callers), *best = NULL;
  for (Side side = 0; side < SIDE_COUNT; side++) add_side(comparison, side, function, callers);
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
