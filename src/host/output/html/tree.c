// The call tree, once for each metric, and its heaviest path.
#include <string.h>

#include "base/map.h"
#include "html/parts.h"
#include "html/prune.h"
#include "profile/path_blocks.h"
#include "query/paths/frame_tree.h"

enum { MAX_BLOCK_LEAVES = 60000, MAX_HOT_PATH = 64 };
enum { TOTAL, OWN, CALLS, FIGURES };

typedef struct {
  const SliceWriter *writer;
  const FrameTree *tree;
  Pruning pruning;
} Pruner;

static uint32_t number_frame(void *page, uint32_t frame) { return page_frame(page, frame); }

static void weigh(Pruner *pruner) {
  const FrameTree *tree = pruner->tree;
  uint64_t *const *figures = pruner->pruning.figures;
  for (size_t node = 1; node < tree->nodes.count; node++) {
    PathCost cost = tree->nodes.items[node].cost;
    figures[TOTAL][node] = cost.inclusive;
    figures[OWN][node] = cost.instructions;
    figures[CALLS][node] = cost.calls;
    if (!tree->trie.nodes.items[node].parent) figures[TOTAL][0] += cost.inclusive;
  }
}

// 0 where the node's own cost outweighs each of its children.
static uint32_t heaviest_child(const Pruner *pruner, uint32_t node) {
  const FrameNode *nodes = pruner->tree->nodes.items;
  const uint64_t *totals = pruner->pruning.figures[TOTAL];
  uint32_t best = 0;
  for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
    if (pruner->pruning.numbers[child] && (!best || totals[child] > totals[best])) best = child;
  return totals[best] < nodes[node].cost.instructions ? 0 : best;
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
                                value_text(function ? page->profile->modules.items[function->module].name : NULL),
                                "total", value_count(totals[node])));
  }
  return json_pack("{s:o, s:o}", "total", value_count(totals[0]), "steps", steps);
}

// The instructions of each block at each node that was kept, from `record --per-path`.
static json_t *block_leaves(const Pruner *pruner) {
  const Profile *profile = pruner->writer->page->profile;
  const Selection *selection = pruner->writer->selection;
  VECTOR(uint64_t) keys = {0}, costs = {0};
  VECTOR_RESERVE(&keys, 1);
  VECTOR_RESERVE(&costs, 1);
  Map numbers = {0};
  VECTOR_EACH(scope, &profile->path_blocks) {
    Unpacker unpacker = unpack(scope->counts);
    for (PathBlock count; selection->scopes[scope->scope] && path_block_unpack(&unpacker, &count);) {
      if (count.node >= selection->paths.nodes.count || count.block >= profile->blocks.count) continue;
      uint64_t node = pruner->pruning.numbers[pruner->tree->of_paths[count.node]], key = node << 32 | count.block;
      if (!node || !selection->nodes[count.node]) continue;
      if (!map_get(&numbers, key)) {
        VECTOR_PUSH(&keys, key);
        VECTOR_PUSH(&costs, 0);
        map_put(&numbers, key, keys.count);
      }
      costs.items[map_get(&numbers, key) - 1] +=
          count.executions * profile->blocks.items[count.block].instruction_count;
    }
  }
  size_t count;
  uint32_t *order = rank_costs(costs.items, costs.count, &count);
  json_t *leaves = json_array();
  for (size_t i = 0; i < count && i < slice_allowance(pruner->writer->slice, MAX_BLOCK_LEAVES); i++) {
    const ProfileBlock *block = &profile->blocks.items[(uint32_t)keys.items[order[i]]];
    const ProfileLine *line = profile_line_at(profile, &profile->functions.items[block->function], block->address);
    value_push(leaves, json_pack("[o, o, o, o]", value_count(keys.items[order[i]] >> 32), value_count(block->address),
                                 value_count(line ? line->line : 0), value_count(costs.items[order[i]])));
  }
  free(order);
  map_free(&numbers);
  VECTOR_FREE(&keys);
  VECTOR_FREE(&costs);
  return leaves;
}

static void add_tree(const SliceWriter *writer, const PathMetric *metric, size_t number) {
  const Profile *profile = writer->page->profile;
  FrameTree tree = frame_tree_make(profile, writer->selection, NULL, false);
  Pruner pruner = {writer, &tree, pruning_new(&tree.trie, FIGURES, number_frame, writer->page)};
  weigh(&pruner);
  json_t *part = pruning_value(&pruner.pruning, slice_allowance(writer->slice, PRUNE_MAX_NODES));
  if (strcmp(metric->name, "instructions") == 0 && profile->path_blocks.count)
    value_set(part, "blocks", block_leaves(&pruner));
  json_t *hot = hot_path(&pruner);
  json_object_set(hot, "left_out", json_object_get(part, "left_out"));
  value_push(json_object_get(writer->overview, "hot_paths"), hot);
  page_add_part(writer->page, part, "%u/tree/%zu", writer->slice->number, number);
  pruning_free(&pruner.pruning);
  frame_tree_free(&tree);
}

// Leaves the selection's paths filtered, with the metric in place of their instructions.
static bool reopen_paths(const Profile *profile, PathMetric metric, Selection *selection, Error *err) {
  paths_free(&selection->paths);
  free(selection->nodes);
  selection->nodes = NULL;
  Contexts contexts = {0};
  bool done = path_metric_open(profile, metric.name, selection, &contexts, &metric, err);
  contexts_free(&contexts);
  if (done) selection_filter_paths(selection);
  return done;
}

bool parts_add_trees(const SliceWriter *writer, const PathMetrics *metrics, Error *err) {
  for (size_t i = 0; i < metrics->count; i++) {
    if (!reopen_paths(writer->page->profile, metrics->items[i], writer->selection, err)) return false;
    add_tree(writer, &metrics->items[i], i);
  }
  return true;
}
