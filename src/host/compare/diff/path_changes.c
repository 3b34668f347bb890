// Merges each run's tree into one whose labels are pairs of functions.
#include "compare/diff/path_changes.h"

#include "query/paths/frames.h"

static FrameId first_marker(const Profile *profile) {
  return frame_of_callee(profile, &(PathEdge){.callee = PROFILE_NONE, .kind = EDGE_CALL});
}

const char *path_change_name(const Comparison *comparison, uint32_t label) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  if (label < pairs->count) return pair_item(&pairs->items[label])->name;
  const Profile *profile = comparison->runs[SIDE_NEW]->profile;
  return frame_names(profile, first_marker(profile) + label - (uint32_t)pairs->count)->name;
}

static uint32_t label_of(const Comparison *comparison, Side side, const PathEdge *edge) {
  const RunCosts *run = comparison->runs[side];
  if (edge->callee != PROFILE_NONE) return comparison->pair_of[side][LEVEL_FUNCTION][run->function_of[edge->callee]];
  return (uint32_t)comparison->pairs[LEVEL_FUNCTION].count + frame_of_callee(run->profile, edge) -
         first_marker(run->profile);
}

// What became of a node of a profile's tree.
typedef struct {
  uint32_t merged;
  bool is_focused, is_ignored;
} Fate;

static void add_side(const Comparison *comparison, Side side, const Paths *paths, PathChanges *changes) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  Fate *fates = memory_zeroed(paths->nodes.count, sizeof *fates);
  fates[0].is_focused = !comparison->has_focus;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t label = label_of(comparison, side, paths_edge(paths, node));
    const CostPair *pair = label < pairs->count ? &pairs->items[label] : NULL;
    Fate fate = fates[paths->nodes.items[node].parent];
    fate.is_focused |= pair && pair->is_focused;
    fate.is_ignored |= pair && pair->is_ignored;
    bool is_shown = !comparison->main_only || (pair && pair_item(pair)->is_program);
    if (is_shown && (!fate.merged || changes->trie.nodes.items[fate.merged].label != label))
      fate.merged = trie_child(&changes->trie, fate.merged, label);
    if (fate.merged == changes->nodes.count) VECTOR_PUSH(&changes->nodes, (PathChange){0});
    fates[node] = fate;
    if (!fate.is_focused || fate.is_ignored) continue;
    PathCost *cost = &changes->nodes.items[fate.merged].of[side];
    cost->inclusive += paths->costs[node].instructions;
    cost->instructions += is_shown ? paths->costs[node].instructions : 0;
    cost->calls += is_shown ? paths->costs[node].calls : 0;
  }
  free(fates);
}

bool path_changes_find(const Comparison *comparison, PathChanges *changes, Error *err) {
  *changes = (PathChanges){.trie = trie_new(0)};
  VECTOR_PUSH(&changes->nodes, (PathChange){0});
  for (Side side = 0; side < SIDE_COUNT; side++) {
    const RunCosts *run = comparison->runs[side];
    if (!run->profile) return error_set(err, "a text baseline has no call paths; compare two profiles");
    if (!profile_has_paths(run->profile))
      return error_set(err, "the %s run has no call paths; %s", side_name(side),
                       costs_remedy(comparison->runs[side], COST_CALLS));
    add_side(comparison, side, &run->paths, changes);
  }
  PathChange *nodes = changes->nodes.items;
  for (size_t node = changes->nodes.count; --node;)
    for (Side side = 0; side < SIDE_COUNT; side++)
      nodes[changes->trie.nodes.items[node].parent].of[side].inclusive += nodes[node].of[side].inclusive;
  return true;
}

void path_changes_free(PathChanges *changes) {
  trie_free(&changes->trie);
  VECTOR_FREE(&changes->nodes);
}
