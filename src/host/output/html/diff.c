// What changed since the base: the tables of `census diff`, and the two call trees laid over each other.
#include "compare/diff/diff.h"

#include <sys/param.h>

#include "compare/diff/path_changes.h"
#include "html/diff_lines.h"
#include "html/packed_table.h"
#include "html/parts.h"
#include "html/prune.h"
#include "query/benchmarks.h"
#include "query/cycles/metrics.h"

enum { MAX_ROWS = 10000, MAX_LINES = 40000, LESSER_COST_DIVISOR = 10 };
enum { WIDTH, INCLUSIVE, OWN = INCLUSIVE + SIDE_COUNT, FIGURES = OWN + SIDE_COUNT };

typedef struct {
  HtmlPage *page;
  const Slice *slice;
  const Comparison *comparison;
  OldSources *sources;
  Table *notes;
  Map subjects;
  uint64_t base_laps;  // of a benchmark
} DiffWriter;

static uint32_t number_label(void *context, uint32_t label) {
  const DiffWriter *writer = context;
  return page_frame(writer->page, page_frame_of_label(writer->page, writer->comparison, label));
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

// Returns whether both runs have the paths for it.
static bool add_tree(DiffWriter *writer, Cost own) {
  CostName name = own.name;
  name.is_inclusive = true;
  const Cost costs[] = {comparison_cost(writer->comparison, name), own};
  if (!cost_is_in_both(costs[0])) return false;
  PathChanges changes;
  bool is_found = path_changes_find(writer->comparison, costs, COUNT_OF(costs), &changes, &(Error){0});
  if (is_found) {
    Pruning pruning = pruning_new(&changes.trie, FIGURES, number_label, writer);
    weigh(&changes, &pruning);
    page_add_part(writer->page, pruning_value(&pruning, slice_allowance(writer->slice, PRUNE_MAX_NODES)),
                  "%u/diff/%s/flame", writer->slice->number, cost_key(own.name));
    pruning_free(&pruning);
  }
  path_changes_free(&changes);
  return is_found;
}

static bool has_view(const DiffWriter *writer, DiffView view) {
  const Profile *profile = writer->page->profile;
  if (view == DIFF_BY_REGION) return profile->regions.count > 1 && !profile_has_benchmarks(profile);
  return view == DIFF_BY_BENCHMARK ? !writer->slice->benchmark : view != DIFF_BY_PATH;
}

// Returns the names of the views that this cost has. The notes of the first table stand for all.
static json_t *add_views(DiffWriter *writer, Cost cost, bool is_first) {
  HtmlPage *page = writer->page;
  const Metric *metric = &cost.of[SIDE_NEW]->metric;
  bool is_main = !cost.name.is_inclusive && (is_first || metric->is_instructions || metric->terms == cycle_terms);
  size_t divisor = is_main ? 1 : LESSER_COST_DIVISOR, lines = slice_allowance(writer->slice, MAX_LINES / divisor);
  json_t *views = json_array();
  bool has_tree = is_main && metric->sum == ADDS_UP && add_tree(writer, cost);
  if (has_tree) value_push(views, json_string("flame"));
  for (DiffView view = 0; view < DIFF_VIEW_COUNT; view++) {
    if (!has_view(writer, view)) continue;
    Table table = diff_table_new();
    Error not_offered;
    if (diff_fill(writer->comparison, &(DiffOptions){view, &cost.name, .name_count = 1}, &table, &not_offered)) {
      for (size_t i = 0; is_first && view == DIFF_BY_FUNCTION && i < table.notes.count; i++)
        table_note(writer->notes, "%s", table.notes.items[i]);
      page_add_part(
          page,
          packed_table(page, &table, &writer->subjects,
                       view == DIFF_BY_BENCHMARK ? MAX_ROWS : slice_allowance(writer->slice, MAX_ROWS / divisor)),
          "%u/diff/%s/%s", writer->slice->number, cost_key(cost.name), diff_view_name(view));
      value_push(views, json_string(diff_view_name(view)));
      if (view == DIFF_BY_LINE)
        page_add_part(page, diff_lines_value(page, writer->comparison, cost, has_tree, writer->sources, lines),
                      "%u/diff/%s/source", writer->slice->number, cost_key(cost.name));
    }
    table_free(&table);
  }
  return views;
}

// Those that were named, or else all.
static json_t *add_metrics(DiffWriter *writer, const Metrics *offered) {
  json_t *metrics = json_array();
  const CostPair *run = writer->comparison->pairs[LEVEL_RUN].items;
  Arena *arena = &writer->notes->arena;
  for (size_t i = 0; i < 2 * offered->count; i++) {
    const Metric *metric = &offered->items[i / 2];
    CostName name = cost_name_parse(metric_label(metric, arena), arena);
    name.is_inclusive = i % 2;
    // Sharing out takes several passes over both trees, so it is left to those who ask for it.
    if (name.is_inclusive && !metric_is_exact_on_paths(metric) && !writer->page->options->filter.metrics) continue;
    Cost cost = comparison_cost(writer->comparison, name);
    if (!cost_is_in_both(cost)) continue;
    json_t *views = add_views(writer, cost, !json_array_size(metrics));
    value_push(metrics, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "name", value_text(cost_key(name)), "own",
                                  value_text(cost_key(cost_name_own(name))), "unit", value_unit(metric), "views", views,
                                  "old", value_count(pair_value(run, SIDE_OLD, cost)), "new",
                                  value_count(pair_value(run, SIDE_NEW, cost))));
  }
  return metrics;
}

// Returns whether the runs have any of the metrics in common.
static bool add_difference(DiffWriter writer, const Metrics *offered) {
  writer.subjects = subjects_of_pairs(writer.page, writer.comparison);
  json_t *metrics = add_metrics(&writer, offered);
  bool has_metrics = json_array_size(metrics);
  json_t *command = value_command(&writer.comparison->runs[SIDE_OLD]->command);
  page_add_part(
      writer.page,
      json_pack("{s:o, s:o, s:o}", "command", command, "laps", value_count(writer.base_laps), "metrics", metrics),
      "%u/diff", writer.slice->number);
  map_free(&writer.subjects);
  return has_metrics;
}

static uint64_t laps_of(const Profile *profile, const char *benchmark) {
  VECTOR_EACH(region, &profile->regions) if (strcmp(region->name, benchmark) == 0) return region->laps;
  return 0;
}

// As `diff --benchmark` would have it, in the usual costs. A baseline has no functions for each benchmark.
static void add_benchmark(DiffWriter writer, const Query *query, Query *base_lender) {
  const Profile *base = writer.comparison->runs[SIDE_OLD]->profile;
  Filter filter = writer.page->options->filter;
  filter.benchmark = writer.slice->benchmark->name;
  writer.base_laps = base ? laps_of(base, filter.benchmark) : 0;
  if (!writer.base_laps) return;
  RunCosts old = {0}, new = {0};
  Table repeated_notes = {0};
  Error cause;
  if (costs_make(base, &filter, &old, &cause) && costs_make(query->profile, &filter, &new, &cause)) {
    old.query->lender = base_lender;
    new.query->lender = writer.page->lender;
    Comparison comparison = comparison_make(&old, &new);
    Metrics usual = {0};
    VECTOR_PUSH(&usual, *instructions_metric);
    if (query->profile->plan.cycles) VECTOR_PUSH(&usual, *metric_known("cycles"));
    writer.comparison = &comparison;
    writer.notes = &repeated_notes;
    if (comparison_filter(&comparison, &filter, &repeated_notes, &cause))
      add_difference(writer, query->is_named ? &query->metrics : &usual);
    VECTOR_FREE(&usual);
    comparison_free(&comparison);
  } else {
    table_note(writer.notes, "%s is not compared by function: %s", filter.benchmark, cause.text);
  }
  table_free(&repeated_notes);
  costs_free(&old);
  costs_free(&new);
}

bool parts_add_diff(HtmlPage *page, const Query *query, const Slices *slices, Table *notes, Error *err) {
  OldSources sources = {0};
  DiffWriter writer = {page, slices->all.items, page->options->comparison, &sources, .notes = notes};
  Metrics recorded = metrics_recorded(query->profile);
  bool has_metrics = add_difference(writer, query->is_named ? &query->metrics : &recorded);
  const Query *base = writer.comparison->runs[SIDE_OLD]->query;
  Query base_lender = base ? page_lender(base) : (Query){0};
  VECTOR_EACH(slice, &slices->all) {
    writer.slice = slice;
    if (slice->benchmark) add_benchmark(writer, query, &base_lender);
  }
  query_free(&base_lender);
  VECTOR_FREE(&recorded);
  old_sources_free(&sources);
  return has_metrics || error_set(err, "the base and the profile have no measure in common");
}
