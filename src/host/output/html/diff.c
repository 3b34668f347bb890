// What changed since the base: the tables of `census diff`, and the two call trees laid over each other.
#include "compare/diff/diff.h"

#include <sys/param.h>

#include "base/map.h"
#include "compare/diff/path_changes.h"
#include "html/parts.h"
#include "html/prune.h"

enum { MAX_ROWS = 10000 };
enum { WIDTH, INCLUSIVE, OWN = INCLUSIVE + SIDE_COUNT, FIGURES = OWN + SIDE_COUNT };

// The tree has frames of its own, since some are only the base's.
typedef struct {
  const Comparison *comparison;
  json_t *frames;
  Map numbers;  // by label: its index in `frames`, plus one
} PairFrames;

static json_t *pair_frame(const Comparison *comparison, uint32_t label) {
  json_t *frame = json_pack("{s:o}", "name", value_text(path_change_name(comparison, label)));
  if (label >= comparison->pairs[LEVEL_FUNCTION].count) return frame;
  const CostPair *pair = &comparison->pairs[LEVEL_FUNCTION].items[label];
  const CostItem *item = pair_item(pair);
  value_set(
      frame, "module",
      value_text(pair_item(&comparison->pairs[LEVEL_MODULE].items[comparison_module_of(comparison, pair)])->name));
  if (item->file) value_set(frame, "file", value_text(item->file));
  if (item->line) value_set(frame, "line", value_count(item->line));
  return frame;
}

static uint32_t number_pair(void *context, uint32_t label) {
  PairFrames *frames = context;
  if (!map_get(&frames->numbers, label)) {
    value_push(frames->frames, pair_frame(frames->comparison, label));
    map_put(&frames->numbers, label, json_array_size(frames->frames));
  }
  return (uint32_t)map_get(&frames->numbers, label) - 1;
}

// A node is as wide as its children and the greater of its two own costs, so both runs' paths have room.
static void weigh(const PathChanges *changes, Pruning *pruning) {
  uint64_t *const *inclusive = changes->values.items[0].of, *const *own = changes->values.items[1].of;
  for (size_t node = changes->sides.count; node--;) {
    for (Side side = 0; side < SIDE_COUNT; side++) {
      pruning->figures[INCLUSIVE + side][node] = inclusive[side][node];
      pruning->figures[OWN + side][node] = own[side][node];
    }
    uint64_t *widths = pruning->figures[WIDTH];
    widths[node] += MAX(own[SIDE_OLD][node], own[SIDE_NEW][node]);
    widths[node] = MAX(widths[node], MAX(inclusive[SIDE_OLD][node], inclusive[SIDE_NEW][node]));
    if (node) widths[changes->trie.nodes.items[node].parent] += widths[node];
  }
}

static void add_tree(HtmlPage *page, const Comparison *comparison, Cost inclusive) {
  const Cost costs[] = {inclusive, comparison_cost(comparison, cost_name_own(inclusive.name))};
  PathChanges changes;
  Error no_paths;
  if (path_changes_find(comparison, costs, COUNT_OF(costs), &changes, &no_paths)) {
    PairFrames frames = {comparison, json_array(), {0}};
    Pruning pruning = pruning_new(&changes.trie, FIGURES, number_pair, &frames);
    weigh(&changes, &pruning);
    json_t *part = pruning_value(&pruning, PRUNE_MAX_NODES);
    value_set(part, "frames", frames.frames);
    page_add_part(page, part, "diff/tree");
    map_free(&frames.numbers);
    pruning_free(&pruning);
  }
  path_changes_free(&changes);
}

// Returns the names of the views that this cost has. The notes of the first table stand for all.
static json_t *add_tables(HtmlPage *page, const Comparison *comparison, CostName name, Table *notes) {
  json_t *views = json_array();
  for (DiffView view = 0; view < DIFF_VIEW_COUNT; view++) {
    if (view == DIFF_BY_PATH || (view == DIFF_BY_REGION && page->profile->regions.count < 2)) continue;
    Table table = diff_table_new();
    Error not_offered;
    if (diff_fill(comparison, &(DiffOptions){view, &name, .name_count = 1}, &table, &not_offered)) {
      for (size_t i = 0; notes && view == DIFF_BY_FUNCTION && i < table.notes.count; i++)
        table_note(notes, "%s", table.notes.items[i]);
      page_add_part(page, value_table(&table, MAX_ROWS), "diff/%s/%s", cost_key(name), diff_view_name(view));
      value_push(views, json_string(diff_view_name(view)));
    }
    table_free(&table);
  }
  return views;
}

// Those that were named, or else all.
static json_t *add_metrics(HtmlPage *page, const Comparison *comparison, const Metrics *offered, Table *notes) {
  json_t *metrics = json_array();
  const CostPair *run = comparison->pairs[LEVEL_RUN].items;
  for (size_t i = 0; i < 2 * offered->count; i++) {
    CostName name = cost_name_parse(metric_label(&offered->items[i / 2], &notes->arena), &notes->arena);
    name.is_inclusive = i % 2;
    // Sharing out takes several passes over both trees, so it is left to those who ask for it.
    if (name.is_inclusive && !metric_is_exact_on_paths(&offered->items[i / 2]) && !page->options->filter.metrics)
      continue;
    Cost cost = comparison_cost(comparison, name);
    if (!cost_is_in_both(cost)) continue;
    json_t *views = add_tables(page, comparison, name, json_array_size(metrics) ? NULL : notes);
    value_push(metrics, json_pack("{s:o, s:o, s:o, s:o}", "name", value_text(cost_key(name)), "views", views, "old",
                                  value_count(pair_value(run, SIDE_OLD, cost)), "new",
                                  value_count(pair_value(run, SIDE_NEW, cost))));
  }
  return metrics;
}

bool parts_add_diff(HtmlPage *page, const Query *query, Table *notes, Error *err) {
  const Comparison *comparison = page->options->comparison;
  Metrics recorded = metrics_recorded(query->profile);
  json_t *metrics = add_metrics(page, comparison, query->is_named ? &query->metrics : &recorded, notes);
  VECTOR_FREE(&recorded);
  bool has_metrics = json_array_size(metrics);
  json_t *command = value_command(&comparison->runs[SIDE_OLD]->command);
  page_add_part(page, json_pack("{s:o, s:o}", "command", command, "metrics", metrics), "diff");
  Cost inclusive = comparison_cost(comparison, inclusive_instructions);
  if (cost_is_in_both(inclusive)) add_tree(page, comparison, inclusive);
  return has_metrics || error_set(err, "the base and the profile have no measure in common");
}
