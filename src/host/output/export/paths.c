// Turns the profile's call tree into the one that is exported: filtered, without the hidden frames.
#include "base/map.h"
#include "export/formats.h"
#include "query/paths/frames.h"

typedef struct {
  const Paths *old;
  Paths kept;
  Map bridges;  // the edges that pass over hidden frames, by the two edges that they join
} Pruner;

static uint32_t bridge(Pruner *pruner, uint32_t first, uint32_t last) {
  if (pruner->old->edges.items[last].kind == EDGE_TRUNCATION) return last;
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
  pruner->kept.calls[kept] = pruner->old->calls[node];
  return kept;
}

// A kept node comes no later than it did, so the costs move down in place.
static void move_costs(const Export *export, const Paths *kept, Costs *costs) {
  for (size_t node = 1; node < export->fate_count; node++) {
    uint64_t cost = costs->own[node];
    costs->own[node] = 0;
    costs->own[export->fates[node].kept] += cost;
  }
  costs->own[0] = 0;
  paths_sum_subtrees(kept, memcpy(costs->inclusive, costs->own, kept->nodes.count * sizeof(uint64_t)));
}

// Where inlined code is among the roots, the filter has left nothing else.
static void prune(Export *export) {
  Selection *selection = &export->query.selection;
  const bool *roots = selection->split ? NULL : selection->rooted;
  const Paths *old = &selection->paths;
  Pruner pruner = {old, {.calls = memory_zeroed(old->nodes.count, sizeof(uint64_t))}, .bridges = {0}};
  VECTOR_EACH(edge, &old->edges) VECTOR_PUSH(&pruner.kept.edges, *edge);
  VECTOR_PUSH(&pruner.kept.nodes, (PathNode){0});
  export->fate_count = old->nodes.count;
  NodeFate *fates = export->fates = memory_zeroed(old->nodes.count, sizeof *fates);
  uint32_t root_end = roots ? 0 : UINT32_MAX;
  for (uint32_t node = 1; node < old->nodes.count; node++) {
    const PathEdge *edge = paths_edge(old, node);
    if (node >= root_end && edge->callee != PROFILE_NONE && roots[edge->callee]) root_end = old->nodes.items[node].end;
    NodeFate parent = fates[old->nodes.items[node].parent];
    // The second context of a finding may lie on any path, whatever the filters chose.
    bool counts = export->options->only_findings || query_reaches(&export->query, node) ||
                  (edge->kind == EDGE_RECURSION && old->calls[node] && parent.kept && !parent.exit);
    if (node < root_end && counts && selection_shows_callee(export->profile, selection, edge)) {
      fates[node].kept = keep(&pruner, parent, node);
    } else if (parent.kept) {
      fates[node] = (NodeFate){parent.kept, .exit = parent.exit ? parent.exit : old->nodes.items[node].edge};
    }
    fates[node].is_chosen = selection->nodes[node];
    selection->nodes[node] = true;
  }
  map_free(&pruner.bridges);
  for (size_t i = 0; i < export->query.metrics.count; i++) move_costs(export, &pruner.kept, &export->query.on_paths[i]);
  pruner.kept.instructions = selection->paths.instructions;  // the query's costs may be these
  selection->paths.instructions = NULL;
  paths_free(&selection->paths);
  selection->paths = pruner.kept;
  paths_find_extents(export->profile, &selection->paths);
}

enum { LEAST_SHARE_DIVISOR = 100 };

// Nearly every run has a little inlined code of the dynamic linker and libc on several paths.
static void note_estimates(const Export *export, size_t metric) {
  const Query *query = &export->query;
  uint64_t in_system = 0, in_others = 0;
  VECTOR_EACH(part, &export->parts[metric].all) {
    uint32_t function = query->copies.all.items[part->copy].function;
    const ProfileModule *module = &query->profile->modules.items[query->profile->functions.items[function].module];
    if (part->is_estimate) *(module->is_system && !module->is_program ? &in_system : &in_others) += part->amount;
  }
  if (in_others || in_system > query->on_paths[metric].inclusive[0] / LEAST_SHARE_DIVISOR)
    inlined_note_sharing(query, &query->metrics.items[metric], NULL);
}

// The code of a hidden frame goes whole to the one outside it.
static void move_parts(const Export *export, InlinedParts *parts) {
  size_t count = 0;
  VECTOR_EACH(part, &parts->all) {
    NodeFate fate = export->fates[part->node];
    if (fate.kept && !fate.exit)
      parts->all.items[count++] = (InlinedPart){fate.kept, part->copy, part->is_estimate, part->amount};
  }
  parts->all.count = count;
}

bool export_open_stacks(Export *export, Error *err) {
  export->parts = memory_zeroed(export->query.shown, sizeof *export->parts);
  return export_open_paths(export, err);
}

bool export_open_paths(Export *export, Error *err) {
  Query *query = &export->query;
  Selection *selection = &query->selection;
  if (!selection_choose_roots(selection, export->options->root, export->notes, err) || !query_weigh_paths(query, err))
    return false;
  for (size_t i = 0; export->parts && i < query->shown; i++)
    export->parts[i] = inlined_chosen_parts(query, &query->metrics.items[i], NULL);
  prune(export);
  for (size_t i = 0; export->parts && i < query->shown; i++) {
    move_parts(export, &export->parts[i]);
    note_estimates(export, i);
  }
  if (selection->paths.nodes.count == 1 && !export->notes->notes.count && !export->options->filter.scopes)
    table_note(export->notes, "the export is empty, because none of its call paths has any %s",
               export->query.metrics.items->name);
  return true;
}

uint64_t *export_sum_frames(const Export *export, const uint64_t *by_node, bool is_inclusive) {
  const Paths *paths = &export->query.selection.paths;
  uint64_t *sums = memory_zeroed(frame_id_limit(export->profile), sizeof *sums);
  uint32_t *ends = memory_zeroed(frame_id_limit(export->profile), sizeof *ends);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    FrameId frame = frame_of_callee(export->profile, paths_edge(paths, node));
    if (node < ends[frame]) continue;
    if (is_inclusive) ends[frame] = paths->nodes.items[node].end;
    sums[frame] += by_node[node];
  }
  free(ends);
  return sums;
}
