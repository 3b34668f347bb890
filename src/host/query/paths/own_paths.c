// A path that passes over frames gets a new edge: the first site, with the last callee.
#include "query/paths/own_paths.h"
#include "base/map.h"
#include "query/inlined/copies.h"

static void pin_functions(const Profile *profile, const bool *pinned, bool *functions) {
  for (size_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    functions[i] |= pinned[i];
    for (uint32_t j = 0; !functions[i] && j < function->line_count; j++)
      INLINED_CALLS_OUTWARDS(call, profile, profile->lines.items[function->first_line + j].inlined)
    functions[i] |= pinned[frame_of_inline(profile, call)];
  }
}

uint32_t *own_paths_owners(const Profile *profile, const Paths *paths, const bool *pinned) {
  Ownership ownership = ownership_find(profile);
  if (pinned) pin_functions(profile, pinned, ownership.functions);
  uint32_t *owners = memory_zeroed(paths->nodes.count, sizeof *owners);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    uint32_t parent = paths->nodes.items[node].parent;
    const PathEdge *edge = paths_edge(paths, node);
    bool is_own = edge->callee == PROFILE_NONE ? edge->kind == EDGE_TRUNCATION : ownership.functions[edge->callee];
    owners[node] = is_own || !parent ? node : owners[parent];
  }
  ownership_free(&ownership);
  return owners;
}

static uint32_t bridge(Paths *paths, Map *bridges, uint32_t first, uint32_t last) {
  if (paths->edges.items[last].kind == EDGE_TRUNCATION) return last;
  PathEdge joined = paths->edges.items[first];
  joined.callee = paths->edges.items[last].callee;
  uint64_t key = (uint64_t)first << 32 | joined.callee, edge = map_get(bridges, key);
  if (edge) return (uint32_t)edge;
  map_put(bridges, key, edge = paths->edges.count);
  VECTOR_PUSH(&paths->edges, joined);
  return (uint32_t)edge;
}

void own_paths_shorten(Paths *paths, const uint32_t *owners) {
  Map bridges = {0};
  uint32_t *exits = memory_zeroed(paths->nodes.count, sizeof *exits);  // the edges by which paths left their owners
  for (uint32_t index = 1; index < paths->nodes.count; index++) {
    PathNode *node = &paths->nodes.items[index];
    bool is_direct = owners[node->parent] == node->parent;
    exits[index] = is_direct ? node->edge : exits[node->parent];
    if (!is_direct) node->edge = bridge(paths, &bridges, exits[index], node->edge);
    node->parent = owners[node->parent];
    if (owners[index] != index) node->end = index + 1;
  }
  free(exits);
  map_free(&bridges);
}
