// A path keeps its row if it leads to the user's code, or is costly in any metric.
#include "views/paths/helpers.h"

#include "profile/runtimes.h"

enum { LEAST_SHARE_DIVISOR = 10000 };

static bool can_sum(const Query *query) {
  VECTOR_EACH(metric, &query->metrics) {
    if (metric->sum != ADDS_UP) return false;
  }
  return !query->profile->plan.is_timed && profile_has_scripts(query->profile);
}

static bool is_costly(const Query *query, uint32_t node) {
  for (size_t i = 0; i < query->metrics.count; i++)
    if (query->on_paths[i].inclusive[node] > query->on_paths[i].inclusive[0] / LEAST_SHARE_DIVISOR) return true;
  return false;
}

uint32_t *helpers_find_callers(Query *query) {
  if (!can_sum(query)) return NULL;
  const Paths *paths = &query->selection.paths;
  const bool *is_own = query_ownership(query)->functions;
  bool *stays = memory_zeroed(paths->nodes.count, sizeof *stays);
  for (uint32_t node = (uint32_t)paths->nodes.count; --node;) {
    uint32_t callee = paths_edge(paths, node)->callee, parent = paths->nodes.items[node].parent;
    stays[node] |= !parent || is_costly(query, node) || (callee != PROFILE_NONE && is_own[callee]);
    stays[parent] |= stays[node];
  }
  uint32_t *callers = memory_zeroed(paths->nodes.count, sizeof *callers);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t parent = paths->nodes.items[node].parent;
    if (!stays[node]) callers[node] = stays[parent] ? parent : callers[parent];
  }
  free(stays);
  return callers;
}
