// Merges the nodes of the profile's tree by their frames.
#include "query/paths/frame_tree.h"

#include "query/ranking.h"

// The inlined frames around an instruction.
typedef struct FrameChain {
  uint32_t first;  // in FrameTree.inlined
  uint8_t count;
  uint8_t root;  // the outermost that is a root, or `count`
  bool is_known;
} FrameChain;

static uint32_t child(FrameTree *tree, uint32_t parent, FrameId frame) {
  uint32_t node = trie_child(&tree->trie, parent, frame);
  if (node == tree->nodes.count) {
    VECTOR_PUSH(&tree->nodes, (FrameNode){.next_sibling = tree->nodes.items[parent].first_child});
    tree->nodes.items[parent].first_child = node;
  }
  return node;
}

static bool is_in_system_source(const FrameTree *tree, const Frame *frame) {
  return tree->system_files && frame->file != PROFILE_NONE && tree->system_files[frame->file];
}

static FrameChain chain_at(FrameTree *tree, FrameChain *chain, const PathEdge *site) {
  if (chain->is_known) return *chain;
  const Profile *profile = tree->query->profile;
  const bool *rooted = tree->query->selection.rooted, *focused = tree->query->selection.focused;
  bool own_code = tree->query->selection.own_code;
  Frame frames[MAX_SITE_FRAMES];
  size_t count = frames_at_site(profile, 0, site, frames);
  *chain = (FrameChain){(uint32_t)tree->inlined.count, .is_known = true};
  for (size_t i = 1; i < count; i++) {
    bool is_root = rooted && rooted[frames[i].id];
    bool is_asked_for = is_root || (focused && focused[frames[i].id]);
    if (!is_asked_for && (own_code || is_in_system_source(tree, &frames[i - 1])) &&
        is_in_system_source(tree, &frames[i]))
      continue;
    VECTOR_PUSH(&tree->inlined, frames[i].id);
    chain->root += chain->root == chain->count && !is_root;
    chain->count++;
  }
  return *chain;
}

// Returns the innermost. Below the root of the tree, the chain starts at its own root.
static uint32_t add_chain(FrameTree *tree, uint32_t parent, FrameChain chain) {
  for (uint32_t i = parent ? 0 : chain.root; i < chain.count; i++)
    parent = child(tree, parent, tree->inlined.items[chain.first + i]);
  return parent;
}

// What became of a node of the profile's tree.
typedef struct {
  uint32_t merged : 31;  // the frame that its children hang from
  uint32_t is_shown : 1;
} Fate;

FrameTree frame_tree_make(Query *query, bool terse) {
  const Profile *profile = query->profile;
  const Selection *selection = &query->selection;
  const Paths *paths = &selection->paths;
  FrameTree tree = {query, .trie = trie_new(paths->nodes.count / 2),
                    .of_paths = memory_zeroed(paths->nodes.count, sizeof(uint32_t)),
                    .sites = memory_zeroed(paths->edges.count, sizeof(FrameChain))};
  if (terse || selection->own_code) tree.system_files = memory_zeroed(profile->files.count, sizeof(bool));
  for (size_t i = 0; tree.system_files && i < profile->files.count; i++)
    tree.system_files[i] = source_is_system(profile->files.items[i].path);
  VECTOR_RESERVE(&tree.inlined, MAX_SITE_FRAMES);
  VECTOR_RESERVE(&tree.nodes, paths->nodes.count);
  VECTOR_PUSH(&tree.nodes, (FrameNode){0});
  Fate *fates = memory_zeroed(paths->nodes.count, sizeof *fates);
  uint32_t root_end = selection->rooted ? 0 : UINT32_MAX;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    const PathEdge *edge = paths_edge(paths, node);
    FrameChain *site = &tree.sites[paths->nodes.items[node].edge];
    Fate parent = fates[paths->nodes.items[node].parent];
    if (node >= root_end) {
      FrameChain chain = selection->call_marks ? chain_at(&tree, site, edge) : (FrameChain){0};
      if (chain.root == chain.count && (edge->callee == PROFILE_NONE || !selection->rooted[edge->callee])) continue;
      root_end = paths->nodes.items[node].end;
      if (chain.count && query_reaches(query, node) && selection_shows_frame(profile, selection, edge->caller))
        parent.merged = add_chain(&tree, 0, chain);
    }
    fates[node].merged = parent.merged;
    if (edge->kind == EDGE_RECURSION) {
      if (parent.is_shown) tree.of_paths[node] = parent.merged;
    } else if (!query_reaches(query, node)) {
      node = paths->nodes.items[node].end - 1;
    } else if (selection_shows_callee(profile, selection, edge)) {
      uint32_t caller = parent.is_shown ? add_chain(&tree, parent.merged, chain_at(&tree, site, edge)) : parent.merged;
      fates[node] = (Fate){child(&tree, caller, frame_of_callee(profile, edge)), true};
      tree.of_paths[node] = fates[node].merged;
    }
  }
  free(fates);
  return tree;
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

static void drop_deep_frames(const FrameTree *tree, size_t max_depth, uint64_t *weights) {
  uint32_t *depths = memory_zeroed(tree->nodes.count, sizeof *depths);
  for (size_t node = 1; node < tree->nodes.count; node++)
    if ((depths[node] = depths[tree->trie.nodes.items[node].parent] + 1) > max_depth) weights[node] = 0;
  free(depths);
}

uint32_t *frame_tree_costliest(const FrameTree *tree, const uint64_t *inclusive, size_t most, size_t max_depth) {
  size_t count = tree->query->selection.paths.nodes.count, ranked = 0;
  uint32_t *groups = memory_zeroed(count, sizeof *groups);
  if (!tree->query->profile->inlines.count) return groups;
  if (!most && !max_depth) return memcpy(groups, tree->of_paths, count * sizeof *groups);
  uint64_t *weights = frame_tree_sum(tree, inclusive, FRAME_INCLUSIVE);
  if (max_depth) drop_deep_frames(tree, max_depth, weights);
  uint32_t *order = most ? rank_top_costs(weights, tree->nodes.count, most + 1, &ranked) : NULL;
  uint64_t least = ranked > most ? weights[order[most]] : tree->query->metrics.count == 1;
  for (size_t node = 1; node < count; node++)
    if (weights[tree->of_paths[node]] >= least) groups[node] = tree->of_paths[node];
  free(order);
  free(weights);
  return groups;
}

uint32_t frame_tree_place(FrameTree *tree, uint32_t node, uint32_t copy) {
  Query *query = tree->query;
  const Copy *code = &query_copies(query)->all.items[copy];
  if (!tree->copies) tree->copies = memory_zeroed(query->copies.all.count, sizeof(FrameChain));
  if (!tree->of_paths[node] && !selection_shows_frame(query->profile, &query->selection, code->function)) return 0;
  PathEdge site = {.site = code->address, .caller = code->function};
  return add_chain(tree, tree->of_paths[node], chain_at(tree, &tree->copies[copy], &site));
}

void frame_tree_grow(FrameTree *tree, const InlinedParts *parts) {
  VECTOR_EACH(part, &parts->all) frame_tree_place(tree, part->node, part->copy);
}

bool frame_tree_mark_estimates(FrameTree *tree, const InlinedParts *parts, uint64_t *marks) {
  bool has_any = false;
  VECTOR_EACH(part, &parts->all) {
    uint32_t holder = tree->of_paths[part->node];
    uint32_t frame = part->is_estimate ? frame_tree_place(tree, part->node, part->copy) : holder;
    if (frame == holder) continue;
    has_any = true;
    if (!marks) break;
    for (marks[holder] = 1; frame != holder; frame = tree->trie.nodes.items[frame].parent) marks[frame] = 1;
  }
  return has_any;
}

// Clears the figure of each frame that is inside another of its name.
static void keep_outermost(const FrameTree *tree, uint64_t *figures) {
  const FrameNode *nodes = tree->nodes.items;
  const TrieNode *places = tree->trie.nodes.items;
  uint32_t *open = memory_zeroed(frame_id_limit(tree->query->profile), sizeof *open);
  for (uint32_t node = nodes[0].first_child, next; node; node = next) {
    if (open[places[node].label]++) figures[node] = 0;
    for (next = nodes[node].first_child; !next && node; node = places[node].parent) {
      open[places[node].label]--;
      next = nodes[node].next_sibling;
    }
  }
  free(open);
}

Costs frame_tree_costs(FrameTree *tree, Costs on_paths, const InlinedParts *parts, FrameSum of_inclusive) {
  bool has_inlined = tree->inlined.count;
  Costs costs = {frame_tree_sum(tree, on_paths.own, FRAME_OWN), NULL};
  if (of_inclusive != FRAME_OWN)
    costs.inclusive = frame_tree_sum(tree, on_paths.inclusive, has_inlined ? FRAME_INCLUSIVE : of_inclusive);
  VECTOR_EACH(part, &parts->all) {
    uint32_t holder = tree->of_paths[part->node], frame = frame_tree_place(tree, part->node, part->copy);
    if (frame == holder) continue;
    if (holder) costs.own[holder] -= part->amount;
    costs.own[frame] += part->amount;
    if (!costs.inclusive) continue;
    for (; frame != holder; frame = tree->trie.nodes.items[frame].parent) costs.inclusive[frame] += part->amount;
    if (!holder) costs.inclusive[0] += part->amount;
  }
  if (has_inlined && of_inclusive == FRAME_OUTERMOST) keep_outermost(tree, costs.inclusive);
  return costs;
}

void frame_tree_free(FrameTree *tree) {
  free(tree->of_paths);
  free(tree->sites);
  free(tree->system_files);
  free(tree->copies);
  trie_free(&tree->trie);
  VECTOR_FREE(&tree->nodes);
  VECTOR_FREE(&tree->inlined);
}
