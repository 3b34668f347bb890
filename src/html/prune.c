// Keeps a tree's heaviest nodes, and sums the rest under their nearest kept ancestors.
#include "html/prune.h"

#include <sys/param.h>

#include "html/rank.h"

// What one kept node lost.
typedef struct {
  uint64_t paths;
  uint64_t figures[PRUNE_MAX_FIGURES];
} Loss;

Pruning pruning_new(const Trie *trie, size_t figure_count, FrameNumberer *frame_of, void *context) {
  Pruning pruning = {trie, .frame_of = frame_of, .context = context,
                     .numbers = memory_zeroed(trie->nodes.count, sizeof(uint32_t))};
  for (size_t i = 0; i < figure_count; i++) pruning.figures[i] = memory_zeroed(trie->nodes.count, sizeof(uint64_t));
  return pruning;
}

void pruning_free(Pruning *pruning) {
  for (size_t i = 0; i < PRUNE_MAX_FIGURES; i++) free(pruning->figures[i]);
  free(pruning->numbers);
}

static json_t *node_value(const Pruning *pruning, uint32_t node, uint32_t frame) {
  json_t *value = json_pack("[i, i]", (int)pruning->numbers[pruning->trie->nodes.items[node].parent], (int)frame);
  for (size_t i = 0; i < PRUNE_MAX_FIGURES && pruning->figures[i]; i++)
    value_push(value, value_count(pruning->figures[i][node]));
  return value;
}

static json_t *loss_value(const Pruning *pruning, size_t parent, const Loss *loss) {
  json_t *value = json_pack("[i, I]", (int)parent, -(json_int_t)loss->paths);
  for (size_t i = 0; i < PRUNE_MAX_FIGURES && pruning->figures[i]; i++)
    value_push(value, value_count(loss->figures[i]));
  return value;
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
    for (size_t i = 0; i < PRUNE_MAX_FIGURES && pruning->figures[i]; i++) loss->figures[i] += pruning->figures[i][node];
  }
  free(below);
  return losses;
}

json_t *pruning_value(Pruning *pruning, size_t allowed) {
  // A parent weighs no less than its child and has a lower index, so it ranks first.
  size_t ranked;
  uint32_t *order = rank_costs(pruning->figures[0], pruning->trie->nodes.count, &ranked);
  size_t paths = ranked ? ranked - 1 : 0, kept = MIN(paths, allowed);
  json_t *nodes = json_pack("[o]", node_value(pruning, 0, 0));
  for (uint32_t number = 1; number <= kept; number++) {
    uint32_t node = order[number];
    pruning->numbers[node] = number;
    uint32_t frame = pruning->frame_of(pruning->context, pruning->trie->nodes.items[node].label);
    value_push(nodes, node_value(pruning, node, frame));
  }
  Loss *losses = find_losses(pruning, kept + 1);
  for (size_t number = 0; number <= kept; number++)
    if (losses[number].paths) value_push(nodes, loss_value(pruning, number, &losses[number]));
  free(losses);
  free(order);
  return json_pack("{s:o, s:o, s:o}", "nodes", nodes, "paths", value_count(paths), "left_out",
                   value_count(paths - kept));
}
