// Merges the nodes of the profile's tree by their frames.
#include "query/paths/frame_tree.h"

#include "query/times.h"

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
  TimeSums times;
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
      if (builder->terse && frame_is_in_system_source(builder->profile, &frames[i]) &&
          frame_is_in_system_source(builder->profile, &frames[i - 1]))
        continue;
      VECTOR_PUSH(&builder->inlined, frames[i].id);
      site->count++;
    }
  }
  for (uint32_t i = 0; i < site->count; i++) {
    parent = child(&builder->tree, parent, builder->inlined.items[site->first + i]);
    builder->tree.nodes.items[parent].cost.inclusive += builder->paths->costs[node].inclusive;
  }
  return parent;
}

static void add_time(Builder *builder, uint32_t merged, uint32_t node) {
  const TimeSum *sum = times_find(&builder->times, paths_edge(builder->paths, node)->callee, node);
  if (!sum) return;
  while (builder->tree.times.count <= merged) VECTOR_PUSH(&builder->tree.times, (FrameTime){0});
  FrameTime *time = &builder->tree.times.items[merged];
  time->is_timed = true;
  time->time_ns += sum->time_ns;
  time->self_time_ns += sum->self_time_ns;
  if (!builder->paths->nodes.items[node].is_nested) time->outermost_ns += sum->time_ns;
}

static uint32_t add_frame(Builder *builder, uint32_t parent, uint32_t node) {
  PathCost cost = builder->paths->costs[node];
  uint32_t merged = child(&builder->tree, parent, frame_of_callee(builder->profile, paths_edge(builder->paths, node)));
  FrameNode *frame = &builder->tree.nodes.items[merged];
  frame->cost.instructions += cost.instructions;
  frame->cost.inclusive += cost.inclusive;
  frame->cost.calls += cost.calls;
  if (!builder->paths->nodes.items[node].is_nested) frame->outermost += cost.inclusive;
  if (builder->times.all.count) add_time(builder, merged, node);
  return merged;
}

// What became of a node of the profile's tree.
typedef struct {
  uint32_t merged : 31;  // the frame that its children hang from
  uint32_t is_shown : 1;
} Fate;

FrameTree frame_tree_make(const Profile *profile, const Selection *selection, const bool *roots, bool terse) {
  const Paths *paths = &selection->paths;
  Builder builder = {
      profile,
      paths,
      terse,
      {.trie = trie_new(paths->nodes.count / 2), .of_paths = memory_zeroed(paths->nodes.count, sizeof(uint32_t))},
      .sites = memory_zeroed(paths->edges.count, sizeof(SiteInlines)),
      .times = times_sum(profile, selection, TIMER_PATH)};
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
      if (parent.is_shown) builder.tree.nodes.items[parent.merged].cost.calls += paths->costs[node].calls;
    } else if (paths->costs[node].inclusive && selection_shows_frame(profile, selection, edge->callee)) {
      uint32_t caller = parent.is_shown ? add_inlined_frames(&builder, parent.merged, node) : parent.merged;
      fates[node] = (Fate){add_frame(&builder, caller, node), true};
      builder.tree.of_paths[node] = fates[node].merged;
    }
  }
  free(fates);
  times_free_sums(&builder.times);
  free(builder.sites);
  VECTOR_FREE(&builder.inlined);
  return builder.tree;
}

FrameTime frame_tree_time(const FrameTree *tree, uint32_t node) {
  return node < tree->times.count ? tree->times.items[node] : (FrameTime){0};
}

void frame_tree_free(FrameTree *tree) {
  VECTOR_FREE(&tree->times);
  free(tree->of_paths);
  trie_free(&tree->trie);
  VECTOR_FREE(&tree->nodes);
}
