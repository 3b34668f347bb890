// The call tree, once for each metric, and its heaviest path.

#include "base/map.h"
#include "html/parts.h"
#include "html/prune.h"
#include "profile/path_blocks.h"
#include "query/paths/frame_tree.h"

enum { MAX_BLOCK_LEAVES = 60000, MAX_HOT_PATH = 64 };
// The tree of a lesser metric that is only shared out has this many times fewer nodes, which keeps the page small.
enum { SHARED_DIVISOR = 16 };
enum { TOTAL, OWN, CALLS, FIGURES };

typedef struct {
  const SliceWriter *writer;
  FrameTree *tree;
  Pruning pruning;
  size_t frame_count;  // that the pruning knows
} Pruner;

static uint32_t number_frame(void *page, uint32_t frame) { return page_frame(page, frame); }

static void set_figure(Pruner *pruner, size_t figure, uint64_t *by_frame) {
  free(pruner->pruning.figures[figure]);
  pruner->pruning.figures[figure] = by_frame;
}

// 0 where the node's own cost outweighs each of its children.
static uint32_t heaviest_child(const Pruner *pruner, uint32_t node) {
  const FrameNode *nodes = pruner->tree->nodes.items;
  const uint64_t *totals = pruner->pruning.figures[TOTAL];
  uint32_t best = 0;
  for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
    if (pruner->pruning.numbers[child] && (!best || totals[child] > totals[best])) best = child;
  return totals[best] < pruner->pruning.figures[OWN][node] ? 0 : best;
}

static json_t *hot_path(const Pruner *pruner) {
  HtmlPage *page = pruner->writer->page;
  const uint64_t *totals = pruner->pruning.figures[TOTAL];
  json_t *steps = json_array();
  const ProfileFunction *function = NULL;
  for (uint32_t node = 0; json_array_size(steps) < MAX_HOT_PATH && (node = heaviest_child(pruner, node));) {
    FrameId frame = pruner->tree->trie.nodes.items[node].label;
    if (!frame_is_inlined(page->profile, frame)) function = frame_function(page->profile, frame);
    value_push(steps, json_pack("{s:i, s:o, s:o, s:o}", "frame", (int)page_frame(page, frame), "name",
                                value_text(frame_names(page->profile, frame)->name), "module",
                                function ? page_module(page, function->module) : json_null(), "total",
                                value_count(totals[node])));
  }
  return json_pack("{s:o}", "steps", steps);
}

typedef struct {
  VECTOR(uint64_t) keys, costs;
  Map numbers;
} Leaves;

static void add_leaf(Leaves *leaves, uint64_t node, uint64_t block, uint64_t cost) {
  uint64_t key = node << 32 | block;
  if (!node || !cost) return;
  if (!map_get(&leaves->numbers, key)) {
    VECTOR_PUSH(&leaves->keys, key);
    VECTOR_PUSH(&leaves->costs, 0);
    map_put(&leaves->numbers, key, leaves->keys.count);
  }
  leaves->costs.items[map_get(&leaves->numbers, key) - 1] += cost;
}

// A block's inlined instructions are a leaf of their own frame.
static void add_block(const Pruner *pruner, Leaves *leaves, PathBlock count) {
  Query *query = pruner->writer->query;
  const uint32_t *numbers = pruner->pruning.numbers;
  uint32_t node = (uint32_t)count.node, holder = numbers[pruner->tree->of_paths[node]];
  if (!holder || !count.executions) return;
  uint64_t left = query->profile->blocks.items[count.block].instruction_count;
  query_copies(query);
  Stretches stretches = copies_in_block(&query->copies, (uint32_t)count.block);
  for (size_t i = 0; i < stretches.count; i++) {
    InlinedPart part = {node, stretches.items[i].copy, .amount = count.executions * stretches.items[i].count};
    left -= stretches.items[i].count;
    uint32_t frame = inlined_part_is_chosen(query, &part) ? frame_tree_place(pruner->tree, node, part.copy) : 0;
    if (frame < pruner->frame_count) add_leaf(leaves, numbers[frame], count.block, part.amount);
  }
  if (query->selection.nodes[node]) add_leaf(leaves, holder, count.block, count.executions * left);
}

// The instructions of each block at each node that was kept, from `record --per-path`.
static json_t *block_leaves(const Pruner *pruner) {
  const Profile *profile = pruner->writer->page->profile;
  const Selection *selection = pruner->writer->selection;
  Leaves found = {0};
  VECTOR_RESERVE(&found.keys, 1);
  VECTOR_RESERVE(&found.costs, 1);
  VECTOR_EACH(scope, &profile->path_blocks) {
    Unpacker unpacker = unpack(scope->counts);
    for (PathBlock count; selection->scopes[scope->scope] && path_block_unpack(&unpacker, &count);)
      if (count.node < selection->paths.nodes.count && count.block < profile->blocks.count)
        add_block(pruner, &found, count);
  }
  const uint64_t *keys = found.keys.items, *costs = found.costs.items;
  size_t count;
  uint32_t *order = rank_costs(costs, found.costs.count, &count);
  json_t *leaves = json_array();
  for (size_t i = 0; i < count && i < slice_allowance(pruner->writer->slice, MAX_BLOCK_LEAVES); i++) {
    const ProfileBlock *block = &profile->blocks.items[(uint32_t)keys[order[i]]];
    const ProfileLine *line = profile_line_at(profile, &profile->functions.items[block->function], block->address);
    value_push(leaves, json_pack("[o, o, o, o]", value_count(keys[order[i]] >> 32), value_count(block->address),
                                 value_count(line ? line->line : 0), value_count(costs[order[i]])));
  }
  free(order);
  map_free(&found.numbers);
  VECTOR_FREE(&found.keys);
  VECTOR_FREE(&found.costs);
  return leaves;
}

static void add_tree(const SliceWriter *writer, FrameTree *tree, const Metric *metric, size_t number) {
  Query *query = writer->query;
  bool is_weighed = metric_is_same(metric, query->metrics.items);
  bool is_full = is_weighed || metric_is_exact_on_paths(metric) || writer->page->options->filter.metrics;
  size_t nodes = slice_allowance(writer->slice, PRUNE_MAX_NODES / (is_full ? 1 : SHARED_DIVISOR));
  Costs costs = is_weighed ? *query->on_paths : query_path_costs(query, metric);
  uint32_t *groups = frame_tree_costliest(tree, costs.inclusive, nodes + 1, 0);
  InlinedParts parts = inlined_chosen_parts(query, metric, groups);
  frame_tree_grow(tree, &parts);
  Costs of_frames = frame_tree_costs(tree, costs, &parts, FRAME_INCLUSIVE);
  Pruner pruner = {writer, tree, pruning_new(&tree->trie, FIGURES, number_frame, writer->page), tree->nodes.count};
  set_figure(&pruner, TOTAL, of_frames.inclusive);
  set_figure(&pruner, OWN, of_frames.own);
  set_figure(&pruner, CALLS, frame_tree_sum(tree, query->selection.paths.calls, FRAME_OWN));
  if (!is_weighed) query_costs_free(&costs);
  json_t *part = pruning_value(&pruner.pruning, nodes);
  if (frame_tree_mark_estimates(tree, &parts, NULL)) value_set(part, "shares_inlined", json_true());
  VECTOR_FREE(&parts.all);
  free(groups);
  if (metric->is_instructions && query->profile->path_blocks.count) value_set(part, "blocks", block_leaves(&pruner));
  json_t *hot = hot_path(&pruner);
  json_object_set(hot, "left_out", json_object_get(part, "left_out"));
  value_push(json_object_get(writer->overview, "hot_paths"), hot);
  page_add_part(writer->page, part, "%u/tree/%zu", writer->slice->number, number);
  pruning_free(&pruner.pruning);
}

void parts_add_trees(const SliceWriter *writer, const Metrics *metrics) {
  FrameTree tree = frame_tree_make(writer->query, false);
  for (size_t i = 0; i < metrics->count; i++) add_tree(writer, &tree, &metrics->items[i], i);
  frame_tree_free(&tree);
}
