// Lists a profile's metrics, and weighs its paths by one.
#include "html/metrics.h"

#include <string.h>

#include "export/metrics.h"
#include "profile/heap.h"

static bool has_times(const Profile *profile) { return profile->timers.count; }
static bool has_instructions(const Profile *profile) {
  return profile->run.instructions && !profile_is_probed(profile);
}

static const struct {
  PageMetric metric;
  bool (*is_recorded)(const Profile *profile);
} own_metrics[] = {
    {{"instructions", "count"}, has_instructions}, {{"time", "ns"}, has_times},
    {{"calls", "count"}, profile_has_paths},       {{"allocations", "count"}, profile_has_heap},
    {{"bytes", "bytes"}, profile_has_heap},        {{"peak_bytes", "bytes"}, profile_has_heap},
    {{"lost_bytes", "bytes"}, profile_has_heap},   {{"temporary", "count"}, profile_has_heap},
};

PageMetrics metrics_offered(const Profile *profile, Arena *arena) {
  PageMetrics metrics = {0};
  if (!profile_has_paths(profile)) return metrics;
  for (size_t i = 0; i < COUNT_OF(own_metrics); i++)
    if (own_metrics[i].is_recorded(profile)) VECTOR_PUSH(&metrics, own_metrics[i].metric);
  VECTOR_EACH(metric, &profile->metrics) {
    if (metric->kind == METRIC_WHOLE) continue;
    bool is_bytes = metric->unit && strcmp(metric->unit, "bytes") == 0;
    char *name = memory_format("%s:%s", metric->tool, metric->name);
    VECTOR_PUSH(&metrics, (PageMetric){arena_string(arena, name), is_bytes ? "bytes" : "count"});
    free(name);
  }
  return metrics;
}

bool metrics_open_paths(const Profile *profile, const PageMetric *metric, Selection *selection, Error *err) {
  paths_free(&selection->paths);
  free(selection->nodes);
  selection->nodes = NULL;
  if (!selection_open_paths(profile, selection, err)) return false;
  Export export = {profile, .selection = *selection};
  bool done =
      contexts_open(profile, &selection->paths, &export.contexts, err) && metrics_count(&export, metric->name, err);
  contexts_free(&export.contexts);
  paths_sum_inclusive(&selection->paths);
  selection_filter_paths(selection);
  return done;
}
