// Best-first search of the frame tree, or of its inverse, which is never built whole.
#include "views/paths/branches.h"

#include <sys/param.h>

#include "base/queue.h"

enum { CHAIN_LOSS_DIVISOR = 10 };

// From the bottom up: a node of the frame tree, and how far up its path the branch has come.
typedef struct {
  uint32_t origin, at;
} Cursor;

typedef VECTOR(Cursor) Cursors;

// A branch that may yet be chosen.
typedef struct {
  Branch branch;
  uint64_t weight;
  uint32_t node;    // from the top down
  Cursors cursors;  // from the bottom up
} Bud;

typedef struct {
  const FrameTree *tree;
  BranchLimits limits;
  const uint64_t *weights;
  VECTOR(Bud) buds;
  Queue queue;
  uint32_t *buds_by_frame;  // the latest with that frame
} Search;

static void sprout_callees(Search *search, uint32_t node, Branch child) {
  const FrameNode *nodes = search->tree->nodes.items;
  for (node = nodes[node].first_child; node; node = nodes[node].next_sibling) {
    child.frame = search->tree->trie.nodes.items[node].label;
    VECTOR_PUSH(&search->buds, (Bud){child, search->weights[node], .node = node});
  }
}

static void sprout_cursor(Search *search, size_t first_sibling, Cursor cursor, Branch child) {
  child.frame = search->tree->trie.nodes.items[cursor.at].label;
  uint32_t *index = &search->buds_by_frame[child.frame];
  if (*index < first_sibling) {
    *index = (uint32_t)search->buds.count;
    VECTOR_PUSH(&search->buds, (Bud){.branch = child});
  }
  Bud *bud = &search->buds.items[*index];
  bud->weight += search->weights[cursor.origin];
  VECTOR_PUSH(&bud->cursors, cursor);
}

static void sprout_functions(Search *search, Branch child) {
  size_t first = search->buds.count;
  for (uint32_t node = 1; node < search->tree->nodes.count; node++)
    if (search->weights[node] ||
        !frame_is_inlined(search->tree->query->profile, search->tree->trie.nodes.items[node].label))
      sprout_cursor(search, first, (Cursor){node, node}, child);
}

static void sprout_callers(Search *search, const Cursors *cursors, Branch child) {
  size_t first = search->buds.count;
  VECTOR_EACH(cursor, cursors) {
    uint32_t caller = search->tree->trie.nodes.items[cursor->at].parent;
    if (caller) sprout_cursor(search, first, (Cursor){cursor->origin, caller}, child);
  }
}

// From the bottom up, each level counts half, or one function's callers would take every row.
static uint64_t priority(const Search *search, const Bud *bud) {
  return search->limits.bottom_up ? bud->weight >> MIN(bud->branch.depth - 1, 63) : bud->weight;
}

// Queues the children of a bud that became this branch. Returns the highest priority among them.
static uint64_t sprout(Search *search, const Bud *bud, uint32_t branch) {
  if (search->limits.max_depth && bud->branch.depth == search->limits.max_depth) return 0;
  size_t first = search->buds.count;
  Branch child = {.parent = branch, .depth = bud->branch.depth + 1};
  if (!search->limits.bottom_up)
    sprout_callees(search, bud->node, child);
  else if (branch)
    sprout_callers(search, &bud->cursors, child);
  else
    sprout_functions(search, child);
  uint64_t highest = 0;
  for (size_t i = first; i < search->buds.count; i++) {
    uint64_t key = priority(search, &search->buds.items[i]);
    queue_add(&search->queue, (QueueItem){key, (uint32_t)i});
    highest = MAX(highest, key);
  }
  return highest;
}

static void add_figure(BranchFigure *figure, const Bud *bud) {
  uint64_t sum = bud->node ? figure->of_frames[bud->node] : 0;
  VECTOR_EACH(cursor, &bud->cursors) sum += figure->of_frames[cursor->origin];
  VECTOR_PUSH(&figure->of_branches, sum);
}

Branches branches_choose(const FrameTree *tree, BranchLimits limits, const uint64_t *weights, BranchFigure *figures,
                         size_t figure_count) {
  const Profile *profile = tree->query->profile;
  Search search = {tree, limits, weights, .buds_by_frame = memory_zeroed(frame_id_limit(profile), sizeof(uint32_t))};
  VECTOR_PUSH(&search.buds, (Bud){0});
  queue_add(&search.queue, (QueueItem){0});
  Branches branches = {0};
  size_t wanted = limits.max_count ? MIN(limits.max_count, BRANCHES_MAX) : BRANCHES_MAX, free_count = 0;
  while (search.queue.count && branches.all.count <= wanted + free_count) {
    QueueItem item = queue_take(&search.queue);
    Bud bud = search.buds.items[item.index];
    search.buds.items[item.index].cursors = (Cursors){0};
    VECTOR_PUSH(&branches.all, bud.branch);
    for (size_t i = 0; i < figure_count; i++) add_figure(&figures[i], &bud);
    uint64_t next = sprout(&search, &bud, (uint32_t)branches.all.count - 1);
    VECTOR_FREE(&bud.cursors);
    free_count += limits.chains_are_free && item.key && free_count < MAX_FREE_BRANCHES &&
                  next >= item.key - item.key / CHAIN_LOSS_DIVISOR;
  }
  branches.has_more = search.queue.count != 0;
  VECTOR_EACH(bud, &search.buds) VECTOR_FREE(&bud->cursors);
  VECTOR_FREE(&search.buds);
  VECTOR_FREE(&search.queue);
  free(search.buds_by_frame);
  return branches;
}
