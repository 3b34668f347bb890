// The table of metrics.
#include "query/paths/metrics.h"

#include <string.h>

#include "profile/heap.h"
#include "query/heap/metrics.h"
#include "query/times.h"

typedef struct OwnMetric {
  PathMetric metric;
  bool (*is_recorded)(const Profile *profile);
  // NULL if the paths have it already.
  bool (*count)(const Profile *profile, Selection *selection, const struct OwnMetric *own, Error *err);
} OwnMetric;

static bool has_instructions(const Profile *profile) {
  return profile->run.instructions && !profile_is_probed(profile);
}

static bool has_times(const Profile *profile) { return profile->timers.count; }

static bool count_calls(const Profile *profile, Selection *selection, const OwnMetric *own, Error *err) {
  (void)profile, (void)own, (void)err;
  Paths *paths = &selection->paths;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    bool is_recursion = paths_edge(paths, node)->kind == EDGE_RECURSION;
    paths->costs[node].instructions = 0;
    paths->costs[is_recursion ? paths->nodes.items[node].parent : node].instructions += paths->costs[node].calls;
  }
  return true;
}

static bool count_time(const Profile *profile, Selection *selection, const OwnMetric *own, Error *err) {
  (void)own;
  if (!has_times(profile))
    return error_set(err, "this profile has no times; record with --time, and select a function that runs");
  Paths *paths = &selection->paths;
  TimeSums times = times_sum(profile, selection, TIMER_PATH);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    const TimeSum *time = times_find(&times, paths_edge(paths, node)->callee, node);
    paths->costs[node].instructions = time ? time->self_time_ns : 0;
  }
  times_free_sums(&times);
  return true;
}

static bool count_heap(const Profile *profile, Selection *selection, const OwnMetric *own, Error *err) {
  const ProfileMetric *metric = heap_metric_named(own->metric.name);
  return heap_metric_charge_paths(profile, metric, selection->scopes, &selection->paths, err);
}

static bool has_leak_scan(const Profile *profile) {
  Error ignored;
  return heap_metric_is_recorded(profile, heap_metric_named("lost_bytes"), &ignored);
}

static const OwnMetric own_metrics[] = {
    {{"instructions", UNIT_COUNT}, has_instructions, .count = NULL},
    {{"time", UNIT_NANOSECONDS}, has_times, .count = count_time},
    {{"calls", UNIT_COUNT}, profile_has_paths, .count = count_calls},
    {{"allocations", UNIT_COUNT}, profile_has_heap, .count = count_heap},
    {{"bytes", UNIT_BYTES}, profile_has_heap, .count = count_heap},
    {{"peak_bytes", UNIT_BYTES}, profile_has_heap, .count = count_heap},
    {{"lost_bytes", UNIT_BYTES}, has_leak_scan, .count = count_heap},
    {{"temporary", UNIT_COUNT}, profile_has_heap, .count = count_heap},
};

static MetricUnit unit_of(const ProfileMetric *metric) {
  return metric->unit && strcmp(metric->unit, "bytes") == 0 ? UNIT_BYTES : UNIT_COUNT;
}

PathMetrics path_metrics_recorded(const Profile *profile, Arena *arena) {
  PathMetrics metrics = {0};
  if (!profile_has_paths(profile)) return metrics;
  for (size_t i = 0; i < COUNT_OF(own_metrics); i++)
    if (own_metrics[i].is_recorded(profile)) VECTOR_PUSH(&metrics, own_metrics[i].metric);
  VECTOR_EACH(metric, &profile->metrics) {
    if (metric->kind == METRIC_WHOLE) continue;
    char *name = memory_format("%s:%s", metric->tool, metric->name);
    VECTOR_PUSH(&metrics, (PathMetric){arena_string(arena, name), unit_of(metric)});
    free(name);
  }
  return metrics;
}

uint32_t path_metric_of_tool(const Profile *profile, const char *name) {
  Error ignored;
  return name ? profile_find_metric(profile, name, &ignored) : PROFILE_NONE;
}

static const OwnMetric *find_own(const Profile *profile, const char *name, Error *err) {
  if (!name) return own_metrics;
  if (strcmp(name, "time_ns") == 0) name = "time";  // as the reports' column is called
  for (size_t i = 0; i < COUNT_OF(own_metrics); i++)
    if (strcmp(own_metrics[i].metric.name, name) == 0) return &own_metrics[i];
  profile_find_metric(profile, name, err);
  for (size_t i = 0; i < COUNT_OF(own_metrics); i++)
    error_append(err, "%s %s", i ? "," : "; census's own are", own_metrics[i].metric.name);
  return NULL;
}

bool path_metric_open(const Profile *profile, const char *name, Selection *selection, Contexts *contexts,
                      PathMetric *metric, Error *err) {
  if (!selection_open_paths(profile, selection, err) || !contexts_open(profile, &selection->paths, contexts, err))
    return false;
  uint32_t index = path_metric_of_tool(profile, name);
  if (index == PROFILE_NONE) {
    const OwnMetric *own = find_own(profile, name, err);
    if (!own || (own->count && !own->count(profile, selection, own, err))) return false;
    *metric = own->metric;
  } else {
    const ProfileMetric *found = &profile->metrics.items[index];
    if (found->kind == METRIC_WHOLE)
      return error_set(err, "%s does not add up along call paths; see `census tree --metric %s`", found->name,
                       found->name);
    contexts_charge_paths(profile, contexts, index, selection->scopes, &selection->paths);
    *metric = (PathMetric){found->name, unit_of(found)};
  }
  paths_sum_inclusive(&selection->paths);
  return true;
}
