// Lists a profile's metrics and charges, and walks the tree with them.
#include <string.h>

#include "libcensus/private.h"
#include "query/heap/metrics.h"
#include "query/paths/frames.h"

enum { INSTRUCTIONS, CALLS, FIRST_HEAP_METRIC };

static void add_own_metric(CensusProfile *opened, const char *name, const char *unit) {
  VECTOR_PUSH(&opened->metrics, (Metric){.info = {sizeof(CensusProfileMetric), name, NULL, unit, true}});
}

void library_list_metrics(CensusProfile *profile) {
  add_own_metric(profile, "instructions", NULL);
  add_own_metric(profile, "calls", NULL);
  Error ignored;
  const ProfileMetric *of_heap;
  for (size_t i = 0; (of_heap = heap_metric_at(i)); i++)
    if (heap_metric_is_recorded(profile->profile, of_heap, &ignored))
      add_own_metric(profile, of_heap->name, of_heap->unit);
  profile->first_tool_metric = profile->metrics.count;
  VECTOR_EACH(metric, &profile->profile->metrics) {
    CensusProfileMetric info = {sizeof info, metric->name, metric->tool, metric->unit, metric->kind != METRIC_WHOLE};
    VECTOR_PUSH(&profile->metrics, (Metric){.info = info});
  }
}

const CensusProfileMetric *census_profile_metric(const CensusProfile *profile, size_t index) {
  return index < profile->metrics.count ? &profile->metrics.items[index].info : NULL;
}

int census_profile_find_metric(const CensusProfile *profile, const char *name) {
  Error ignored;
  uint32_t found = profile_find_metric(profile->profile, name, &ignored);
  if (found != PROFILE_NONE) return (int)(profile->first_tool_metric + found);
  for (size_t i = 0; i < profile->first_tool_metric; i++)
    if (strcmp(profile->metrics.items[i].info.name, name) == 0) return (int)i;
  return -1;
}

const CensusCharge *census_profile_charge(CensusProfile *profile, size_t index) {
  if (index >= profile->contexts.charges.count) return NULL;
  const Charge *charge = &profile->contexts.charges.items[index];
  const ProfileObject *object =
      charge->object == PROFILE_NONE ? NULL : &profile->profile->objects.items[charge->object];
  profile->charge = (CensusCharge){
      .size = sizeof(CensusCharge),
      .metric = profile->first_tool_metric + charge->metric,
      .amount = charge->amount,
      .node = profile->contexts.all.items[charge->context].node,
      .frames = library_context_frames(profile, charge->context),
      .other_frames = charge->other == PROFILE_NONE ? NULL : library_context_frames(profile, charge->other),
      .detail = charge->detail,
      .variable = object && object->kind == OBJECT_STATIC ? object->name : NULL,
      .allocation = object ? census_profile_node_frames(profile, object->node) : NULL};
  return &profile->charge;
}

// It uses up the costs of the paths.
static void count_metrics(CensusProfile *opened) {
  Paths *paths = &opened->paths;
  Metric *metrics = opened->metrics.items;
  VECTOR_EACH(metric, &opened->metrics) {
    uint64_t *own = metric->own = memory_zeroed(paths->nodes.count, sizeof *own);
    for (size_t node = 0; metric - metrics < FIRST_HEAP_METRIC && node < paths->nodes.count; node++)
      own[node] = metric - metrics == CALLS ? paths->costs[node].calls : paths->costs[node].instructions;
  }
  for (size_t i = FIRST_HEAP_METRIC; i < opened->metrics.count; i++) {
    Metric *metric = &metrics[i];
    Error ignored;  // the heap was checked when the profile was opened
    if (i < opened->first_tool_metric)
      heap_metric_charge_paths(opened->profile, heap_metric_named(metric->info.name), NULL, paths, &ignored);
    else
      contexts_charge_paths(opened->profile, &opened->contexts, (uint32_t)(i - opened->first_tool_metric), NULL, paths);
    for (size_t node = 0; node < paths->nodes.count; node++) metric->own[node] = paths->costs[node].instructions;
    if (!metric->info.adds_up) metric->own[0] = paths->costs[0].inclusive;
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

// A node that stands for recursion is not visited: what it has is its parent's own.
static int leave(Walk *walk, uint32_t node, uint32_t depth) {
  const CensusProfile *opened = walk->opened;
  const PathEdge *edge = paths_edge(&opened->paths, node);
  size_t count = opened->metrics.count;
  uint64_t *own = values_at(walk, depth), *outer = node ? own - 2 * count : NULL;
  for (size_t i = 0; outer && i < count; i++) {
    if (!opened->metrics.items[i].info.adds_up) continue;
    outer[count + i] += own[count + i];
    if (edge->kind == EDGE_RECURSION) outer[i] += own[i];
  }
  if (edge->kind == EDGE_RECURSION) return 0;
  const char *name = node ? frame_names(opened->profile, frame_of_callee(opened->profile, edge))->name : "[root]";
  uint32_t parent = node ? opened->paths.nodes.items[node].parent : 0;
  return walk->visit(&(CensusNode){sizeof(CensusNode), node, parent, depth, name, own, own + count}, walk->user);
}

int census_profile_walk(CensusProfile *profile, CensusNodeVisitor *visit, void *user) {
  if (!profile->metrics.items[INSTRUCTIONS].own) count_metrics(profile);
  const PathNode *nodes = profile->paths.nodes.items;
  Walk walk = {profile, visit, user, {0}};
  uint32_t open = 0, depth = 0, next = 1;
  int result;
  enter(&walk, open, depth);
  for (;; open = nodes[open].parent, depth--) {
    while (next < profile->paths.nodes.count && nodes[next].parent == open) enter(&walk, open = next++, ++depth);
    result = leave(&walk, open, depth);
    if (result || !open) break;
  }
  VECTOR_FREE(&walk.values);
  return result;
}
