// Applies the shared filters to a profile's call paths.
#include <string.h>

#include "profile/contexts.h"
#include "profile/heap.h"
#include "query/filter.h"
#include "query/heap/metrics.h"
#include "query/probed.h"

const ProfileMetric *filter_find_metric(const Profile *profile, const Filter *filter, Error *err) {
  Error of_tools;
  uint32_t index = profile_find_metric(profile, filter->metric, &of_tools);
  if (index != PROFILE_NONE) return &profile->metrics.items[index];
  bool is_time = strcmp(filter->metric, "time") == 0 || strcmp(filter->metric, "time_ns") == 0;
  if (is_time || strcmp(filter->metric, "calls") == 0) {
    error_set(err, "in tables, %s is a column and not a metric; use --sort %s", filter->metric,
              is_time ? "time_ns" : "calls");
    return NULL;
  }
  const ProfileMetric *metric = heap_metric_named(filter->metric);
  if (metric) return heap_metric_is_recorded(profile, metric, err) ? metric : NULL;
  *err = of_tools;
  for (size_t i = 0; profile_has_heap(profile) && (metric = heap_metric_at(i)); i++)
    error_append(err, "%s %s", i ? "," : "; the heap's are", metric->name);
  return NULL;
}

bool selection_open_paths(const Profile *profile, Selection *selection, Error *err) {
  if (!paths_open(profile, selection->scopes, &selection->paths, err)) return false;
  if (profile_is_probed(profile)) probed_weigh_paths(profile, selection);
  if (!selection->metric) return true;
  if (selection->metric == heap_metric_named(selection->metric->name))
    return heap_metric_charge_paths(profile, selection->metric, selection->scopes, &selection->paths, err);
  Contexts contexts;
  bool done = contexts_open(profile, &selection->paths, &contexts, err);
  uint32_t metric = (uint32_t)(selection->metric - profile->metrics.items);
  if (done) contexts_charge_paths(profile, &contexts, metric, selection->scopes, &selection->paths);
  contexts_free(&contexts);
  return done;
}

static bool matches(const bool *functions, const PathEdge *edge) {
  return functions && edge->callee != PROFILE_NONE && functions[edge->callee];
}

void selection_filter_paths(Selection *selection) {
  Paths *paths = &selection->paths;
  selection->nodes = memset(memory_resize(NULL, paths->nodes.count, sizeof(bool)), true, paths->nodes.count);
  if (!selection->focused && !selection->ignored) return;
  uint32_t focused_end = selection->focused ? 0 : UINT32_MAX, ignored_end = 0;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    const PathEdge *edge = paths_edge(paths, node);
    if (node >= focused_end && matches(selection->focused, edge)) focused_end = paths->nodes.items[node].end;
    if (node >= ignored_end && matches(selection->ignored, edge)) ignored_end = paths->nodes.items[node].end;
    selection->nodes[node] = node < focused_end && node >= ignored_end;
    if (!selection->nodes[node]) paths->costs[node].instructions = 0;
  }
  if (!selection->metric || selection->metric->kind != METRIC_WHOLE) {
    paths_sum_inclusive(paths);
    return;
  }
  // A whole call's amount cannot be divided, so a caller of what is chosen keeps all of its own.
  bool *is_needed = memory_zeroed(paths->nodes.count, sizeof *is_needed);
  for (size_t node = paths->nodes.count; --node;) {
    is_needed[paths->nodes.items[node].parent] |= is_needed[node] |= selection->nodes[node];
    if (!is_needed[node]) paths->costs[node].inclusive = 0;
  }
  free(is_needed);
}

bool selection_shows_frame(const Profile *profile, const Selection *selection, uint32_t function) {
  return !selection->main_only ||
         (function != PROFILE_NONE && profile->modules.items[profile->functions.items[function].module].is_program);
}

static PathCost *metric_function_costs(const Profile *profile, const Selection *selection) {
  const Paths *paths = &selection->paths;
  uint64_t *own = memory_zeroed(profile->functions.count, sizeof *own);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t function = paths_edge(paths, node)->callee;
    if (function != PROFILE_NONE) own[function] += paths->costs[node].instructions;
  }
  PathCost *costs = paths_function_costs(profile, paths, own);
  free(own);
  return costs;
}

PathCost *selection_function_costs(const Profile *profile, const Selection *selection) {
  if (!profile_has_paths(profile)) return NULL;
  if (selection->metric) return metric_function_costs(profile, selection);
  if (memchr(selection->scopes, false, profile->scopes.count)) {
    uint64_t *instructions = selection_function_instructions(profile, selection);
    PathCost *costs = paths_function_costs(profile, &selection->paths, instructions);
    free(instructions);
    return costs;
  }
  PathCost *costs = memory_resize(NULL, profile->functions.count, sizeof *costs);
  for (size_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    costs[i] = (PathCost){function->instructions, function->inclusive, function->calls};
  }
  return costs;
}
