// Lists a profile's metrics and charges, and walks the tree with them.
#include <string.h>

#include "libcensus/private.h"
#include "query/paths/frames.h"

static void list(CensusProfile *opened, const Metric *metric) {
  static const char *const units[] = {[UNIT_NANOSECONDS] = "ns", [UNIT_BYTES] = "bytes"};
  const ProfileMetric *described = metric->described;
  CensusProfileMetric info = {sizeof info,
                              metric->name,
                              described ? metric->tool : NULL,
                              described ? described->unit : units[metric->unit],
                              metric->sum != DOES_NOT_ADD_UP,
                              !metric_is_exact_on_paths(metric)};
  VECTOR_PUSH(&opened->metrics, (ListedMetric){info, .metric = *metric});
}

// In the order that census/profile.h promises.
void library_list_metrics(CensusProfile *profile) {
  list(profile, instructions_metric);
  list(profile, calls_metric);
  Metrics recorded = metrics_recorded(profile->profile);
  VECTOR_EACH(metric, &recorded) if (metric->tool) list(profile, metric);
  profile->first_tool_metric = profile->metrics.count - profile->profile->metrics.count;
  VECTOR_EACH(metric, &recorded) {
    if (!metric->tool && !metric->is_instructions && !metric_is_same(metric, calls_metric)) list(profile, metric);
  }
  VECTOR_FREE(&recorded);
}

const CensusProfileMetric *census_profile_metric(const CensusProfile *profile, size_t index) {
  return index < profile->metrics.count ? &profile->metrics.items[index].info : NULL;
}

int census_profile_find_metric(const CensusProfile *profile, const char *name) {
  Metric metric;
  if (!metric_find(profile->profile, name, &metric, &(Error){0}))
    return metric_known(name) == instructions_metric ? 0 : -1;
  for (size_t i = 0; i < profile->metrics.count; i++)
    if (metric_is_same(&profile->metrics.items[i].metric, &metric)) return (int)i;
  return -1;
}

const CensusCharge *census_profile_charge(CensusProfile *profile, size_t index) {
  if (index >= profile->contexts->charges.count) return NULL;
  const Charge *charge = &profile->contexts->charges.items[index];
  const ProfileObject *object =
      charge->object == PROFILE_NONE ? NULL : &profile->profile->objects.items[charge->object];
  profile->charge = (CensusCharge){
      .size = sizeof(CensusCharge),
      .metric = profile->first_tool_metric + charge->metric,
      .amount = charge->amount,
      .node = profile->contexts->all.items[charge->context].node,
      .frames = library_context_frames(profile, charge->context),
      .other_frames = charge->other == PROFILE_NONE ? NULL : library_context_frames(profile, charge->other),
      .detail = charge->detail,
      .variable = object && object->kind == OBJECT_STATIC ? object->name : NULL,
      .allocation = object ? census_profile_node_frames(profile, object->node) : NULL};
  return &profile->charge;
}

static void count_metrics(CensusProfile *opened) {
  VECTOR_EACH(listed, &opened->metrics) {
    listed->own = query_by_node(&opened->query, &listed->metric);
    if (!listed->info.adds_up) listed->own[0] = listed->metric.described->total;
  }
}

typedef struct {
  CensusProfile *opened;
  CensusNodeVisitor *visit;
  void *user;
  VECTOR(uint64_t) values;  // for each open node, from the root in: its own, then its inclusive ones
} Walk;

static uint64_t *values_at(Walk *walk, size_t depth) {
  size_t each = 2 * walk->opened->metrics.count;
  VECTOR_RESERVE(&walk->values, (depth + 1) * each);
  return walk->values.items + depth * each;
}

static void enter(Walk *walk, uint32_t node, uint32_t depth) {
  size_t count = walk->opened->metrics.count;
  uint64_t *values = values_at(walk, depth);
  for (size_t i = 0; i < count; i++) values[i] = values[count + i] = walk->opened->metrics.items[i].own[node];
}

// A node that stands for recursion is not visited; its calls are its parent's own.
static int leave(Walk *walk, uint32_t node, uint32_t depth) {
  const CensusProfile *opened = walk->opened;
  const PathEdge *edge = paths_edge(opened->paths, node);
  size_t count = opened->metrics.count;
  uint64_t *own = values_at(walk, depth), *outer = node ? own - 2 * count : NULL;
  for (size_t i = 0; outer && i < count; i++)
    if (opened->metrics.items[i].info.adds_up) outer[count + i] += own[count + i];
  if (edge->kind == EDGE_RECURSION) return 0;
  const char *name = node ? frame_names(opened->profile, frame_of_callee(opened->profile, edge))->name : "[root]";
  uint32_t parent = node ? opened->paths->nodes.items[node].parent : 0;
  return walk->visit(&(CensusNode){sizeof(CensusNode), node, parent, depth, name, own, own + count}, walk->user);
}

int census_profile_walk(CensusProfile *profile, CensusNodeVisitor *visit, void *user) {
  if (!profile->metrics.items->own) count_metrics(profile);
  const PathNode *nodes = profile->paths->nodes.items;
  Walk walk = {profile, visit, user, {0}};
  uint32_t open = 0, depth = 0, next = 1;
  int result;
  enter(&walk, open, depth);
  for (;; open = nodes[open].parent, depth--) {
    while (next < profile->paths->nodes.count && nodes[next].parent == open) enter(&walk, open = next++, ++depth);
    result = leave(&walk, open, depth);
    if (result || !open) break;
  }
  VECTOR_FREE(&walk.values);
  return result;
}
