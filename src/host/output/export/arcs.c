// Sums a tree into a graph.
#include "export/arcs.h"

#include "base/map.h"

static int compare_arcs(const void *left_item, const void *right_item) {
  const Arc *left = left_item, *right = right_item;
  if (left->caller != right->caller) return left->caller < right->caller ? -1 : 1;
  if (left->site != right->site) return left->site < right->site ? -1 : 1;
  return (left->callee > right->callee) - (left->callee < right->callee);
}

// `end` is that of the last outermost node of the same frame, so nodes must come in order. Unlike PathNode.is_nested,
// this covers markers too.
static uint64_t outermost_cost(const Paths *paths, uint32_t node, uint32_t *end) {
  if (node < *end) return 0;
  *end = paths->nodes.items[node].end;
  return paths->costs[node].inclusive;
}

Arcs arcs_make(const Profile *profile, const Paths *paths, bool by_site) {
  Arcs arcs = {0};
  Map numbers = {0};
  VECTOR_RESERVE(&arcs, 1);
  uint32_t *ends = memory_zeroed(frame_id_limit(profile), sizeof *ends);
  for (uint32_t i = 1; i < paths->nodes.count; i++) {
    const PathNode *node = &paths->nodes.items[i];
    const PathEdge *edge = paths_edge(paths, i);
    Arc arc = {frame_of_callee(profile, paths_edge(paths, node->parent)), .callee = frame_of_callee(profile, edge)};
    uint64_t inclusive = outermost_cost(paths, i, &ends[arc.callee]);
    if (!node->parent || (!paths->costs[i].inclusive && !paths->costs[i].calls)) continue;
    if (by_site && edge->caller != PROFILE_NONE) arc = (Arc){edge->caller, arc.callee, .site = edge->site};
    uint64_t key = (uint64_t)arc.caller << 32 | (by_site ? node->edge : arc.callee), number = map_get(&numbers, key);
    if (!number) {
      VECTOR_PUSH(&arcs, arc);
      map_put(&numbers, key, number = arcs.count);
    }
    arcs.items[number - 1].calls += paths->costs[i].calls;
    arcs.items[number - 1].inclusive += inclusive;
  }
  free(ends);
  map_free(&numbers);
  VECTOR_SORT(&arcs, compare_arcs);
  return arcs;
}

PathCost *arcs_frame_costs(const Profile *profile, const Paths *paths) {
  PathCost *costs = memory_zeroed(frame_id_limit(profile), sizeof *costs);
  uint32_t *ends = memory_zeroed(frame_id_limit(profile), sizeof *ends);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    FrameId frame = frame_of_callee(profile, paths_edge(paths, node));
    costs[frame].instructions += paths->costs[node].instructions;
    costs[frame].calls += paths->costs[node].calls;
    costs[frame].inclusive += outermost_cost(paths, node, &ends[frame]);
  }
  free(ends);
  return costs;
}
