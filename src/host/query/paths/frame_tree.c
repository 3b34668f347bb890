// Merges the nodes of the profile's tree by their frames.
#include "query/paths/frame_tree.h"

typedef struct {
  uint32_t first, count;  // in Builder.inlined
  bool is_known;
} SiteInlines;

typedef struct {
  const Profile *profile;
  const Paths *paths;
  bool terse;
  FrameTree tree;
  SiteInlines *sites;  // by edge
  VECTOR(FrameId) inlined;
} Builder;

static uint32_t child(FrameTree *tree, uint32_t parent, FrameId frame) {
  uint32_t node = trie_child(&tree->trie, parent, frame);
  if (node == tree->nodes.count) {
    VECTOR_PUSH(&tree->nodes, (FrameNode){.next_sibling = tree->nodes.items[parent].first_child});
    tree->nodes.items[parent].first_child = node;
  }
  return node;
}

// Returns the innermost.
static uint32_t add_inlined_frames(Builder *builder, uint32_t parent, uint32_t node) {
  SiteInlines *site = &builder->sites[builder->paths->nodes.items[node].edge];
  if (!site->is_known) {
    Frame frames[MAX_SITE_FRAMES];
    size_t count = frames_at_site(builder->profile, 0, paths_edge(builder->paths, node), frames);
    *site = (SiteInlines){(uint32_t)builder->inlined.count, 0, true};
    for (size_t i = 1; i < count; i++) {
      if (builder->tree.query->selection.own_code && frame_is_in_system_source(builder->profile, &frames[i])) continue;
      if (builder->terse && frame_is_in_system_source(builder->profile, &frames[i]) &&
          frame_is_in_system_source(builder->profile, &frames[i - 1]))
        continue;
      VECTOR_PUSH(&builder->inlined, frames[i].id);
      site->count++;
    }
  }
  for (uint32_t i = 0; i < site->count; i++)
    parent = child(&builder->tree, parent, builder->inlined.items[site->first + i]);
  return parent;
}

// What became of a node of the profile's tree.
typedef struct {
  uint32_t merged : 31;  // the frame that its children hang from
  uint32_t is_shown : 1;
} Fate;

FrameTree frame_tree_make(const Query *query, const bool *roots, bool terse) {
  const Profile *profile = query->profile;
  const Selection *selection = &query->selection;
  const Paths *paths = &selection->paths;
  Builder builder = {profile,
                     paths,
                     terse,
                     {query, .trie = trie_new(paths->nodes.count / 2),
                      .of_paths = memory_zeroed(paths->nodes.count, sizeof(uint32_t))},
                     .sites = memory_zeroed(paths->edges.count, sizeof(SiteInlines))};
  VECTOR_RESERVE(&builder.inlined, MAX_SITE_FRAMES);
  VECTOR_RESERVE(&builder.tree.nodes, paths->nodes.count);
  VECTOR_PUSH(&builder.tree.nodes, (FrameNode){0});
  Fate *fates = memory_zeroed(paths->nodes.count, sizeof *fates);
  uint32_t root_end = roots ? 0 : UINT32_MAX;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    const PathEdge *edge = paths_edge(paths, node);
    if (node >= root_end && edge->callee != PROFILE_NONE && roots[edge->callee])
      root_end = paths->nodes.items[node].end;
    if (node >= root_end) continue;
    Fate parent = fates[paths->nodes.items[node].parent];
    fates[node].merged = parent.merged;
    if (edge->kind == EDGE_RECURSION) {
      if (parent.is_shown) builder.tree.of_paths[node] = parent.merged;
    } else if (!query_reaches(query, node)) {
      node = paths->nodes.items[node].end - 1;
    } else if (selection_shows_frame(profile, selection, edge->callee)) {
      uint32_t caller = parent.is_shown ? add_inlined_frames(&builder, parent.merged, node) : parent.merged;
      fates[node] = (Fate){child(&builder.tree, caller, frame_of_callee(profile, edge)), true};
      builder.tree.of_paths[node] = fates[node].merged;
    }
  }
  free(fates);
  free(builder.sites);
  VECTOR_FREE(&builder.inlined);
  return builder.tree;
}

uint64_t *frame_tree_sum(const FrameTree *tree, const uint64_t *by_node, FrameSum sum) {
  const Paths *paths = &tree->query->selection.paths;
  uint64_t *sums = memory_zeroed(tree->nodes.count, sizeof *sums);
  for (size_t node = 1; node < paths->nodes.count; node++)
    if (by_node[node] && !(sum == FRAME_OUTERMOST && paths->nodes.items[node].is_nested))
      sums[tree->of_paths[node]] += by_node[node];
  sums[0] = 0;
  const TrieNode *nodes = tree->trie.nodes.items;
  for (size_t node = tree->nodes.count; sum == FRAME_INCLUSIVE && --node;) {
    uint32_t parent = nodes[node].parent;
    if (sums[node] && (!parent || frame_is_inlined(tree->query->profile, nodes[parent].label)))
      sums[parent] += sums[node];
  }
  return sums;
}

void frame_tree_free(FrameTree *tree) {
  free(tree->of_paths);
  trie_free(&tree->trie);
  VECTOR_FREE(&tree->nodes);
}
