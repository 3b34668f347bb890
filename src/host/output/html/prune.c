// Keeps a tree's heaviest nodes, and sums the rest under their nearest kept ancestors.
#include "html/prune.h"

#include <sys/param.h>

#include "query/ranking.h"

// What one kept node lost.
typedef struct {
  uint64_t paths;
  uint64_t figures[PRUNE_MAX_FIGURES];
} Loss;

Pruning pruning_new(const Trie *trie, size_t figure_count, FrameNumberer *frame_of, void *context) {
  Pruning pruning = {trie, figure_count, .frame_of = frame_of, .context = context,
                     .numbers = memory_zeroed(trie->nodes.count, sizeof(uint32_t))};
  for (size_t i = 0; i < figure_count; i++) pruning.figures[i] = memory_zeroed(trie->nodes.count, sizeof(uint64_t));
  return pruning;
}

void pruning_free(Pruning *pruning) {
  for (size_t i = 0; i < PRUNE_MAX_FIGURES; i++) free(pruning->figures[i]);
  free(pruning->numbers);
}

static void add_node(const Pruning *pruning, json_t *nodes, uint32_t node, uint32_t frame) {
  value_push(nodes, json_integer(pruning->numbers[pruning->trie->nodes.items[node].parent]));
  value_push(nodes, json_integer(frame));
  for (size_t i = 0; i < pruning->figure_count; i++) value_push(nodes, value_count(pruning->figures[i][node]));
}

static void add_loss(const Pruning *pruning, json_t *nodes, size_t parent, const Loss *loss) {
  value_push(nodes, json_integer((json_int_t)parent));
  value_push(nodes, json_integer(-(json_int_t)loss->paths));
  for (size_t i = 0; i < pruning->figure_count; i++) value_push(nodes, value_count(loss->figures[i]));
}

// Indexed by the kept nodes' numbers. The caller frees the result.
static Loss *find_losses(const Pruning *pruning, size_t kept) {
  size_t count = pruning->trie->nodes.count;
  Loss *losses = memory_zeroed(kept, sizeof *losses);
  uint32_t *below = memory_zeroed(count, sizeof *below);
  for (size_t node = count; --node;) {
    if (pruning->numbers[node] || !pruning->figures[0][node]) continue;
    uint32_t parent = pruning->trie->nodes.items[node].parent;
    below[parent] += below[node] + 1;
    if (parent && !pruning->numbers[parent]) continue;
    Loss *loss = &losses[pruning->numbers[parent]];
    loss->paths += below[node] + 1;
    for (size_t i = 0; i < pruning->figure_count; i++) loss->figures[i] += pruning->figures[i][node];
  }
  free(below);
  return losses;
}

json_t *pruning_value(Pruning *pruning, size_t allowed) {
  // A parent weighs no less than its child and has a lower index, so it ranks first.
  size_t ranked;
  uint32_t *order = rank_top_costs(pruning->figures[0], pruning->trie->nodes.count, allowed + 1, &ranked);
  size_t paths = ranked ? ranked - 1 : 0, kept = MIN(paths, allowed);
  json_t *nodes = json_array();
  add_node(pruning, nodes, 0, 0);
  for (uint32_t number = 1; number <= kept; number++) {
    uint32_t node = order[number];
    pruning->numbers[node] = number;
    uint32_t frame = pruning->frame_of(pruning->context, pruning->trie->nodes.items[node].label);
    add_node(pruning, nodes, node, frame);
  }
  Loss *losses = find_losses(pruning, kept + 1);
  for (size_t number = 0; number <= kept; number++)
    if (losses[number].paths) add_loss(pruning, nodes, number, &losses[number]);
  free(losses);
  free(order);
  return json_pack("{s:o, s:o, s:o, s:o}", "nodes", nodes, "stride", value_count(2 + pruning->figure_count), "paths",
                   value_count(paths), "left_out", value_count(paths - kept));
}
