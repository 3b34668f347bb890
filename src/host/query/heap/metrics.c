// A table from the names of metrics to the members of HeapFigures.
#include "query/heap/metrics.h"

#include <string.h>

#include "query/heap/sums.h"

typedef struct {
  ProfileMetric metric;
  size_t offset;  // in HeapFigures
} HeapMetric;

#define METRIC(figure, its_unit) \
  { {"heap", #figure, .unit = (its_unit)}, offsetof(HeapFigures, figure) }

static const HeapMetric metrics[] = {METRIC(allocations, NULL), METRIC(bytes, "bytes"), METRIC(peak_bytes, "bytes"),
                                     METRIC(temporary, NULL), METRIC(lost_bytes, "bytes")};

const ProfileMetric *heap_metric_at(size_t index) { return index < COUNT_OF(metrics) ? &metrics[index].metric : NULL; }

const ProfileMetric *heap_metric_named(const char *name) {
  for (size_t i = 0; i < COUNT_OF(metrics); i++)
    if (strcmp(metrics[i].metric.name, name) == 0) return &metrics[i].metric;
  return NULL;
}

static uint64_t amount_in(HeapSum sum, const ProfileMetric *metric) {
  uint64_t amount;
  memcpy(&amount, (const char *)&sum.figures + ((const HeapMetric *)metric)->offset, sizeof amount);
  return amount;
}

bool heap_metric_is_recorded(const Profile *profile, const ProfileMetric *metric, Error *err) {
  if (!profile_has_heap(profile)) return error_set(err, "this profile has no heap; record with --heap");
  return metric != heap_metric_named("lost_bytes") || heap_sum_all(profile, NULL, NULL).is_judged ||
         error_set(err, "this run was not scanned for leaks; `census heap` says why");
}

uint64_t heap_metric_total(const Profile *profile, const ProfileMetric *metric) {
  return amount_in(heap_sum_all(profile, NULL, NULL), metric);
}

bool heap_metric_charge_paths(const Profile *profile, const ProfileMetric *metric, const bool *scopes, Paths *paths,
                              Error *err) {
  if (!heap_metric_is_recorded(profile, metric, err)) return false;
  if (!heap_nodes_are_sound(profile, paths->nodes.count))
    return error_set(err, "this profile is corrupt (its heap is malformed); record again");
  for (size_t node = 0; node < paths->nodes.count; node++) paths->costs[node].instructions = 0;
  HeapSums sums = heap_sum_by_node(profile, scopes);
  VECTOR_EACH(sum, &sums) paths->costs[sum->node].instructions = amount_in(*sum, metric);
  VECTOR_FREE(&sums);
  paths_sum_inclusive(paths);
  return true;
}
