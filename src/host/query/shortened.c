// Only a function that some path has lost can lack anything. The corrections restore its inclusive instructions, but
// cannot say how they overlap with those of another in its group.
#include "query/shortened.h"

// An own cost is lost only with the frame of the user's function that asked for it.
static bool has_shortened_amounts(Query *query, const Metric *metric, bool is_inclusive) {
  const Paths *paths = query_paths(query);
  uint64_t *amounts = query_by_node(query, metric);
  bool has_any = false;
  for (uint32_t node = 1, marker = 0, end = 0; !has_any && node < paths->nodes.count; node++) {
    if (paths_edge(paths, node)->kind == EDGE_TRUNCATION) end = paths->nodes.items[marker = node].end;
    has_any = node < end && amounts[node] &&
              (is_inclusive || paths->nodes.items[query_own_call(query, node)].parent <= marker);
  }
  free(amounts);
  return has_any;
}

bool *query_find_shortened(Query *query, const Metric *metric, Grouping grouping, bool is_inclusive) {
  const Profile *profile = query->profile;
  if (!profile->path_corrections.count || (!is_inclusive && metric->site != SITE_OWN_CALL)) return NULL;
  if (!metric->is_instructions && !has_shortened_amounts(query, metric, is_inclusive)) return NULL;
  const Paths *paths = query_paths(query);
  uint64_t *lost = memory_zeroed(profile->functions.count, sizeof *lost);
  VECTOR_EACH(correction, &query->selection.corrections.all) {
    uint32_t function = paths->edges.items[correction->edge].callee;
    if (function != PROFILE_NONE) lost[function] += correction->inclusive;
  }
  bool *flags = memory_zeroed(grouping.count + 1, sizeof *flags);
  uint32_t *called = memory_zeroed(grouping.count + 1, sizeof *called);
  for (size_t i = 0; i < profile->functions.count; i++) {
    uint32_t group = grouping.of[i] < grouping.count ? grouping.of[i] : (uint32_t)grouping.count;
    flags[group] |= lost[i] != 0;
    called[group] += lost[i] || profile->functions.items[i].calls;
  }
  for (size_t group = 0; metric->is_instructions && group < grouping.count; group++) flags[group] &= called[group] > 1;
  free(called);
  free(lost);
  return flags;
}
