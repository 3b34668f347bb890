// The table of metrics.
#include "export/metrics.h"

#include "analysis/heap/sums.h"
#include "analysis/times.h"

typedef struct Metric {
  ExportMetric metric;
  bool (*count)(Export *export, const struct Metric *metric, Error *err);  // NULL if the paths have it already
  size_t heap_figure;                                                      // its offset in HeapFigures
} Metric;

static bool count_calls(Export *export, const Metric *metric, Error *err) {
  (void)metric, (void)err;
  Paths *paths = &export->selection.paths;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    bool is_recursion = paths_edge(paths, node)->kind == EDGE_RECURSION;
    paths->costs[node].instructions = 0;
    paths->costs[is_recursion ? paths->nodes.items[node].parent : node].instructions += paths->costs[node].calls;
  }
  return true;
}

static bool count_time(Export *export, const Metric *metric, Error *err) {
  (void)metric;
  if (!export->profile->timers.count)
    return error_set(err, "this profile has no times; record with --time, and select a function that runs");
  Paths *paths = &export->selection.paths;
  TimeSums times = times_sum(export->profile, &export->selection, TIMER_PATH);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    const TimeSum *time = times_find(&times, paths_edge(paths, node)->callee, node);
    paths->costs[node].instructions = time ? time->self_time_ns : 0;
  }
  times_free_sums(&times);
  return true;
}

static bool count_heap(Export *export, const Metric *metric, Error *err) {
  Paths *paths = &export->selection.paths;
  if (!profile_has_heap(export->profile)) return error_set(err, "this profile has no heap; record with --heap");
  if (!heap_nodes_are_sound(export->profile, paths->nodes.count))
    return error_set(err, "this profile is corrupt (its heap is malformed); record again");
  for (size_t node = 0; node < paths->nodes.count; node++) paths->costs[node].instructions = 0;
  HeapSums sums = heap_sum_by_node(export->profile, export->selection.scopes);
  VECTOR_EACH(sum, &sums) {
    memcpy(&paths->costs[sum->node].instructions, (const char *)&sum->figures + metric->heap_figure, sizeof(uint64_t));
  }
  VECTOR_FREE(&sums);
  return true;
}

#define HEAP_METRIC(figure, unit) \
  { {#figure, (unit)}, count_heap, offsetof(HeapFigures, figure) }

static const Metric metrics[] = {
    {{"instructions", UNIT_COUNT}, .count = NULL},
    {{"calls", UNIT_COUNT}, .count = count_calls},
    {{"time", UNIT_NANOSECONDS}, .count = count_time},
    {{"time_ns", UNIT_NANOSECONDS}, .count = count_time},
    HEAP_METRIC(allocations, UNIT_COUNT),
    HEAP_METRIC(bytes, UNIT_BYTES),
    HEAP_METRIC(peak_bytes, UNIT_BYTES),
    HEAP_METRIC(lost_bytes, UNIT_BYTES),
    HEAP_METRIC(temporary, UNIT_COUNT),
};

uint32_t metrics_find_tool_metric(const Profile *profile, const char *name) {
  Error ignored;
  return name ? profile_find_metric(profile, name, &ignored) : PROFILE_NONE;
}

static bool count_tool_metric(Export *export, uint32_t index, Error *err) {
  const ProfileMetric *metric = &export->profile->metrics.items[index];
  if (metric->kind == METRIC_WHOLE)
    return error_set(err, "%s does not add up along call paths, as an export needs; see `census tree --metric %s`",
                     metric->name, metric->name);
  export->metric =
      (ExportMetric){metric->name, metric->unit && !strcmp(metric->unit, "bytes") ? UNIT_BYTES : UNIT_COUNT};
  contexts_charge_paths(export->profile, &export->contexts, index, export->selection.scopes, &export->selection.paths);
  return true;
}

bool metrics_count(Export *export, const char *name, Error *err) {
  uint32_t index = metrics_find_tool_metric(export->profile, name);
  if (index != PROFILE_NONE) return count_tool_metric(export, index, err);
  for (const Metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
    if (name && strcmp(metric->metric.name, name) != 0) continue;
    export->metric = metric->metric;
    return !metric->count || metric->count(export, metric, err);
  }
  profile_find_metric(export->profile, name, err);
  for (size_t i = 0; i < COUNT_OF(metrics); i++)
    error_append(err, "%s %s", i ? "," : "; census's own are", metrics[i].metric.name);
  return false;
}
