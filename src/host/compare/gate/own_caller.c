// Splits a function's instructions by the innermost call that the user's code made on the way to it.
#include "compare/gate/own_caller.h"

#include <string.h>

#include "compare/diff/cost_paths.h"

typedef struct {
  uint64_t values[SIDE_COUNT];
  uint64_t largest;      // of one path in the new run
  const PathEdge *edge;  // the call on that path
} Caller;

static void add_side(const Comparison *comparison, Side side, const CostPair *function, Caller *callers) {
  const RunCosts *run = comparison->runs[side];
  for (uint32_t node = 1; node < run->paths.nodes.count; node++) {
    uint32_t item = cost_paths_item(run, node, LEVEL_FUNCTION);
    if (item == PROFILE_NONE || &run->items[LEVEL_FUNCTION].items[item] != function->of[side] ||
        !run->own_calls[node] || run->ownership.functions[paths_edge(&run->paths, node)->callee])
      continue;
    const PathEdge *edge = paths_edge(&run->paths, run->own_calls[node]);
    Caller *caller = &callers[comparison->pair_of[side][LEVEL_FUNCTION][run->function_of[edge->caller]]];
    uint64_t instructions = run->paths.costs[node].instructions;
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
    ProfileLine site = cost_paths_site(run, best->edge);
    const char *name = pair_item(&pairs->items[best - callers])->name,
               *file = profile_file_path(run->profile, site.file);
    char *text = file ? memory_format("%s (%s:%u)", name, basename(file), site.line) : memory_format("%s", name);
    result = arena_string(arena, text);
    free(text);
  }
  free(callers);
  return result;
}
