// Turns the profile's call tree into the one that is exported: one metric, filtered, without the hidden frames.
#include "base/map.h"
#include "export/formats.h"

typedef struct {
  const Paths *old;
  Paths kept;
  Map bridges;  // the edges that pass over hidden frames, by the two edges that they join
} Pruner;

static uint32_t bridge(Pruner *pruner, uint32_t first, uint32_t last) {
  uint64_t key = (uint64_t)first << 32 | last, edge = map_get(&pruner->bridges, key);
  if (edge) return (uint32_t)edge;
  PathEdge joined = pruner->old->edges.items[first];
  joined.callee = pruner->old->edges.items[last].callee;
  map_put(&pruner->bridges, key, edge = pruner->kept.edges.count);
  VECTOR_PUSH(&pruner->kept.edges, joined);
  return (uint32_t)edge;
}

static uint32_t keep(Pruner *pruner, NodeFate parent, uint32_t node) {
  uint32_t edge = pruner->old->nodes.items[node].edge, kept = (uint32_t)pruner->kept.nodes.count;
  if (!parent.kept)
    edge = bridge(pruner, 0, edge);
  else if (parent.exit)
    edge = bridge(pruner, parent.exit, edge);
  VECTOR_PUSH(&pruner->kept.nodes, (PathNode){.parent = parent.kept, .edge = edge});
  pruner->kept.costs[kept] = pruner->old->costs[node];
  return kept;
}

// `roots` has a flag for each function, or is NULL.
static void prune(Export *export, const bool *roots) {
  Selection *selection = &export->selection;
  const Paths *old = &selection->paths;
  Pruner pruner = {old, {.costs = memory_zeroed(old->nodes.count, sizeof(PathCost))}, .bridges = {0}};
  VECTOR_EACH(edge, &old->edges) VECTOR_PUSH(&pruner.kept.edges, *edge);
  VECTOR_PUSH(&pruner.kept.nodes, (PathNode){0});
  export->fate_count = old->nodes.count;
  NodeFate *fates = export->fates = memory_zeroed(old->nodes.count, sizeof *fates);
  uint32_t root_end = roots ? 0 : UINT32_MAX;
  for (uint32_t node = 1; node < old->nodes.count; node++) {
    const PathEdge *edge = paths_edge(old, node);
    if (node >= root_end && edge->callee != PROFILE_NONE && roots[edge->callee]) root_end = old->nodes.items[node].end;
    NodeFate parent = fates[old->nodes.items[node].parent];
    PathCost cost = old->costs[node];
    // The second context of a finding may lie on any path, whatever the filters chose.
    bool counts = export->options->only_findings || cost.inclusive ||
                  (edge->kind == EDGE_RECURSION && cost.calls && parent.kept && !parent.exit);
    if (node < root_end && counts && selection_shows_frame(export->profile, selection, edge->callee)) {
      fates[node].kept = keep(&pruner, parent, node);
    } else if (parent.kept) {
      fates[node] = (NodeFate){parent.kept, parent.exit ? parent.exit : old->nodes.items[node].edge};
      pruner.kept.costs[parent.kept].instructions += cost.instructions;
    }
  }
  map_free(&pruner.bridges);
  paths_free(&selection->paths);
  selection->paths = pruner.kept;
  paths_find_extents(export->profile, &selection->paths);
  paths_sum_inclusive(&selection->paths);
}

bool export_open_paths_by(Export *export, const char *metric, Error *err) {
  Selection *selection = &export->selection;
  const char *root = export->options->root;
  if (!path_metric_open(export->profile, metric, selection, &export->contexts, &export->metric, err)) return false;
  bool *roots = root ? selection_match_functions(export->profile, "--root", root, export->notes, err) : NULL;
  if (root && !roots) return false;
  selection_filter_paths(selection);
  prune(export, roots);
  free(roots);
  if (selection->paths.nodes.count == 1 && !export->notes->notes.count && !export->options->filter.scopes)
    table_note(export->notes, "the export is empty, because none of its call paths has any %s", export->metric.name);
  return true;
}

bool export_open_paths(Export *export, Error *err) {
  return export_open_paths_by(export, export->options->metric, err);
}
