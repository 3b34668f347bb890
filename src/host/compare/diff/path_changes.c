// Merges each run's tree into one whose labels are pairs of functions.
#include "compare/diff/path_changes.h"

#include <sys/param.h>

#include "query/paths/frames.h"
#include "query/paths/own_paths.h"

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
  if (edge->callee != PROFILE_NONE) return comparison_pair_of(comparison, side, edge->callee);
  return (uint32_t)comparison->pairs[LEVEL_FUNCTION].count + frame_of_callee(run->profile, edge) -
         first_marker(run->profile);
}

// What became of a node of a profile's tree.
typedef struct {
  uint32_t merged : 29;
  uint32_t is_focused : 1, is_ignored : 1, is_shown : 1;
} Fate;

// The caller frees the result.
static Fate *merge_nodes(const Comparison *comparison, Side side, const Paths *paths, PathChanges *changes) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  uint32_t *labels = memory_zeroed(paths->edges.count, sizeof *labels);
  for (size_t i = 1; i < paths->edges.count; i++) labels[i] = label_of(comparison, side, &paths->edges.items[i]);
  Fate *fates = memory_zeroed(paths->nodes.count, sizeof *fates);
  const Query *query = comparison->runs[side]->query;
  uint32_t *owners = query->selection.own_code ? own_paths_owners(query->profile, paths, NULL) : NULL;
  fates[0].is_focused = !comparison->has_focus;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t label = labels[paths->nodes.items[node].edge];
    const CostPair *pair = label < pairs->count ? &pairs->items[label] : NULL;
    Fate fate = fates[paths->nodes.items[node].parent];
    fate.is_focused |= pair && pair->is_focused;
    fate.is_ignored |= pair && pair->is_ignored;
    bool is_in_program = pair ? pair_item(pair)->is_program : paths_edge(paths, node)->kind == EDGE_TRUNCATION;
    fate.is_shown = (!comparison->main_only || is_in_program) && (!owners || owners[node] == node);
    if (fate.is_shown && (!fate.merged || changes->trie.nodes.items[fate.merged].label != label))
      fate.merged = trie_child(&changes->trie, fate.merged, label);
    if (fate.merged == changes->sides.count) VECTOR_PUSH(&changes->sides, 0);
    if (fate.is_focused && !fate.is_ignored && (paths->instructions[node] || paths->calls[node]))
      changes->sides.items[fate.merged] |= 1 << side;
    fates[node] = fate;
  }
  free(labels);
  free(owners);
  return fates;
}

// A hidden frame's cost is only in the inclusive one of the frame outside it, but for --own-code.
static uint64_t *merge_costs(Query *query, const CostColumn *column, const Fate *fates, const Trie *trie) {
  uint64_t *by_node = query_by_node(query, &column->metric), *sums = memory_zeroed(trie->nodes.count, sizeof *sums);
  bool adds_up = column->metric.sum != DOES_NOT_ADD_UP, takes_callees = adds_up && column->is_inclusive;
  bool takes_hidden = takes_callees || (adds_up && query->selection.own_code);
  for (size_t node = 1; node < query->selection.paths.nodes.count; node++) {
    Fate fate = fates[node];
    if (by_node[node] && fate.is_focused && !fate.is_ignored && (fate.is_shown || takes_hidden))
      sums[fate.merged] = adds_up ? sums[fate.merged] + by_node[node] : MAX(sums[fate.merged], by_node[node]);
  }
  for (size_t node = trie->nodes.count; takes_callees && --node;) sums[trie->nodes.items[node].parent] += sums[node];
  free(by_node);
  return sums;
}

// One run's paths are unpacked at a time.
bool path_changes_find(const Comparison *comparison, const Cost *costs, size_t count, PathChanges *changes,
                       Error *err) {
  *changes = (PathChanges){.trie = trie_new(0)};
  VECTOR_PUSH(&changes->sides, 0);
  for (size_t i = 0; i < count; i++) VECTOR_PUSH(&changes->values, {0});
  size_t old_count = 0;
  for (Side side = 0; side < SIDE_COUNT; side++) {
    Query *query = comparison->runs[side]->query;
    if (!query) return error_set(err, "a text baseline has no call paths; compare two profiles");
    if (!profile_has_paths(query->profile))
      return error_set(err, "the %s run has no call paths; %s", side_name(side), calls_metric->remedy);
    old_count = changes->sides.count;
    Fate *fates = merge_nodes(comparison, side, query_paths(query), changes);
    for (size_t i = 0; i < count; i++)
      changes->values.items[i].of[side] = merge_costs(query, costs[i].of[side], fates, &changes->trie);
    free(fates);
    query_close_paths(query);
    if (!query_is_sound(query, err)) return false;
  }
  size_t nodes = changes->sides.count;
  VECTOR_EACH(values, &changes->values) {
    values->of[SIDE_OLD] = memory_resize(values->of[SIDE_OLD], nodes, sizeof(uint64_t));
    memset(values->of[SIDE_OLD] + old_count, 0, (nodes - old_count) * sizeof(uint64_t));
  }
  while (--nodes) changes->sides.items[changes->trie.nodes.items[nodes].parent] |= changes->sides.items[nodes];
  return true;
}

void path_changes_free(PathChanges *changes) {
  trie_free(&changes->trie);
  VECTOR_EACH(values, &changes->values) for (Side side = 0; side < SIDE_COUNT; side++) free(values->of[side]);
  VECTOR_FREE(&changes->values);
  VECTOR_FREE(&changes->sides);
}
