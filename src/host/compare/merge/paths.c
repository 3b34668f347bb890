// A node is the same in two parts if its parent and its edge are.
#include "compare/merge/paths.h"

#include <sys/param.h>

static uint32_t learn_edge(PathDrafts *drafts, PathEdge edge) {
  const uint64_t words[] = {edge.site, edge.caller + 1, edge.callee + 1, edge.kind};
  for (size_t i = 0; i < COUNT_OF(words); i++) interner_add_number(&drafts->edges, words[i]);
  uint32_t number = interner_end(&drafts->edges);
  if (number == drafts->paths.edges.count) VECTOR_PUSH(&drafts->paths.edges, edge);
  return number;
}

// The root's edge gets an empty key, since an edge to unknown code looks just like it.
PathDrafts merge_paths_new(void) {
  PathDrafts drafts = {.trie = trie_new(1)};
  interner_end(&drafts.edges);
  VECTOR_PUSH(&drafts.paths.edges, (PathEdge){.caller = PROFILE_NONE, .callee = PROFILE_NONE});
  return drafts;
}

void merge_paths_free(PathDrafts *drafts) {
  interner_free(&drafts->edges);
  trie_free(&drafts->trie);
  paths_free(&drafts->paths);
  free(drafts->places);
}

bool merge_paths_learn(PathDrafts *drafts, Part *part, Error *err) {
  if (!profile_has_paths(part->profile)) return true;
  const Paths *paths = &part->paths;
  if (!paths_open(part->profile, NULL, &part->paths, err)) return error_prefix(err, "%s", part->path);
  uint32_t *edges = part->edges = part_new_numbers(part, paths->edges.count);
  for (size_t i = 1; i < paths->edges.count; i++) {
    PathEdge edge = paths->edges.items[i];
    edge.caller = part_number(part, SLOT(functions), edge.caller);
    edge.callee = part_number(part, SLOT(functions), edge.callee);
    edges[i] = learn_edge(drafts, edge);
  }
  part->nodes = part_new_numbers(part, paths->nodes.count);
  for (size_t i = 1; i < paths->nodes.count; i++) {
    const PathNode *node = &paths->nodes.items[i];
    part->nodes[i] = trie_child(&drafts->trie, part->nodes[node->parent], edges[node->edge]);
  }
  return true;
}

void merge_paths_settle(Merger *merger) {
  PathDrafts *drafts = &merger->paths;
  VECTOR_EACH(edge, &drafts->paths.edges) {
    if (edge->caller != PROFILE_NONE) edge->caller = merger->function_places[edge->caller];
    if (edge->callee != PROFILE_NONE) edge->callee = merger->function_places[edge->callee];
  }
  drafts->places = paths_put_in_preorder(&drafts->trie, &drafts->paths);
}

uint32_t merge_paths_node(const Merger *merger, Part *part, uint64_t node) {
  if (node < part->paths.nodes.count) return merger->paths.places[part->nodes[node]];
  part->is_damaged |= node != 0;
  return 0;
}

Packed merge_paths_restate(Merger *merger, Part *part, Packed counts) {
  for (CountReader reader = counts_read(counts); counts_next(&reader);) {
    Count count = reader.count;
    count.index = merge_paths_node(merger, part, count.index);
    sums_add(&merger->sums, count);
    merger->paths.calls = MIN(merger->paths.calls + count.taken, PROFILE_MAX_COUNT + 1);
  }
  return sums_take(&merger->sums, &part->profile->arena);
}
