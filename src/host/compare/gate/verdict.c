// Words each breach, and adds what is to blame for it.
#include "compare/gate/verdict.h"

#include <string.h>

#include "base/shorten.h"
#include "base/text.h"
#include "compare/diff/cycle_changes.h"
#include "compare/diff/script_changes.h"
#include "compare/diff/soundness.h"
#include "compare/gate/breaches.h"
#include "compare/gate/hidden_work.h"
#include "compare/gate/lap_blame.h"
#include "compare/gate/suite.h"

enum { NAME_WIDTH = 100 };

static const Column own_columns[VERDICT_COLUMN_COUNT] = {
    [VERDICT_LEVEL] = {.key = "level", .type = COLUMN_TEXT},
    [VERDICT_METRIC] = {.key = "metric", .type = COLUMN_TEXT},
    [VERDICT_LIMIT] = {.key = "limit", .type = COLUMN_TEXT},
    [VERDICT_ALLOWED] = {.key = "allowed", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [VERDICT_OLD_MODEL] = {.key = "old_model", .type = COLUMN_TEXT},
    [VERDICT_NEW_MODEL] = {.key = "new_model", .type = COLUMN_TEXT},
    [VERDICT_ORIGIN] = {.key = "origin", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [VERDICT_MESSAGE] = {.key = "message", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [VERDICT_CAUSE] = {.key = "cause", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [VERDICT_FUNCTIONS] = {.key = "functions", .type = COLUMN_LIST, .traits = COLUMN_DETAIL},
    [VERDICT_LINES] = {.key = "lines", .type = COLUMN_LIST, .traits = COLUMN_DETAIL},
};

static void list_view(Table *table, DiffView view, Column *list) {
  diff_set_columns(table, view);
  list->items = table->columns;
  list->item_column_count = DIFF_COLUMN_COUNT;
}

Verdict verdict_new(void) {
  Verdict verdict = {.table = table_new(NULL, VERDICT_COLUMN_COUNT, 0)};
  Table *table = &verdict.table;
  Column *columns = arena_copy(&table->arena, own_columns, sizeof own_columns);
  list_view(table, DIFF_BY_LINE, &columns[VERDICT_LINES]);
  list_view(table, DIFF_BY_FUNCTION, &columns[VERDICT_FUNCTIONS]);
  memcpy(columns, table->columns, DIFF_COLUMN_COUNT * sizeof *columns);
  for (size_t i = DIFF_STATUS; i < DIFF_COLUMN_COUNT; i++) columns[i].traits |= COLUMN_DETAIL;
  table->columns = columns;
  return verdict;
}

static void add_subject(Text *text, const Breach *breach) {
  const Limit *limit = breach->limit;
  if (limit->level == LEVEL_RUN) {
    text_add_format(text, "The run: %s ", limit_metric(limit));
    return;
  }
  Text name = {0};
  text_add_escaped(&name, pair_item(breach->pair)->name);
  shorten_templates(&name, NAME_WIDTH);
  text_add_format(text, "The %s %s: %s ", cost_level_name(limit->level), text_string(&name), limit_metric(limit));
  VECTOR_FREE(&name);
}

static void add_change(Text *text, const Row *row) {
  uint64_t old = row->cells[DIFF_OLD].number, new = row->cells[DIFF_NEW].number;
  bool has_changed = row_has(row, DIFF_OLD) && old != new;
  text_add(text, !has_changed ? "is " : new > old ? "rose from " : "fell from ");
  if (has_changed) {
    text_add_number(text, old, true);
    text_add(text, " to ");
  }
  text_add_number(text, new, true);
  if (has_changed && old) text_add_format(text, " (%+.2f%%)", row->cells[DIFF_PERCENT].real);
}

static const char *set_model(Table *table, Row *row, size_t column, const CostItem *item) {
  if (!item || !item->fit.model) return NULL;
  row_set_text(row, column, arena_string(&table->arena, fit_name(&item->fit).text));
  return row->cells[column].text;
}

static void add_models(Text *text, const Breach *breach, Table *table, Row *row) {
  const char *old = set_model(table, row, VERDICT_OLD_MODEL, breach->pair->of[SIDE_OLD]);
  const char *new = set_model(table, row, VERDICT_NEW_MODEL, breach->pair->of[SIDE_NEW]);
  if (old && strcmp(old, new) != 0)
    text_add_format(text, "went from %s to %s", old, new);
  else
    text_add_format(text, "is %s", new);
}

static void describe(const Breach *breach, Table *table, Row *row) {
  const Limit *limit = breach->limit;
  row_set_text(row, VERDICT_LEVEL, cost_level_name(limit->level));
  row_set_text(row, VERDICT_METRIC, limit_metric(limit));
  row_set_text(row, VERDICT_LIMIT, limit->text);
  row_set_text(row, VERDICT_ORIGIN, limit->origin);
  if (!limit_is_on_growth(limit)) row_set_number(row, VERDICT_ALLOWED, breach->allowed);
  Text message = {0};
  add_subject(&message, breach);
  if (limit_is_on_growth(limit))
    add_models(&message, breach, table, row);
  else
    add_change(&message, row);
  text_add_format(&message, ", but the limit is %s (%s).", limit->text, limit->origin);
  row_set_text(row, VERDICT_MESSAGE, arena_string(&table->arena, text_string(&message)));
  VECTOR_FREE(&message);
}

static void add_breach(Blamer *blamer, const Filter *filter, const Breach *breach, const DiffCosts *shown,
                       Table *table) {
  const Comparison *comparison = blamer->comparison;
  const Limit *limit = breach->limit;
  Cost cost = limit_is_on_growth(limit) && costs_find(comparison->runs[SIDE_NEW], inclusive_instructions)
                  ? comparison_cost(comparison, inclusive_instructions)
                  : breach->cost;
  cost.with_copies = breach->cost.with_copies || limit_is_on_growth(limit);
  Row *row = diff_add_pair(table, comparison, limit->level, breach->pair, cost);
  if (!comparison_knows_old(comparison, limit->level, cost)) diff_forget_old(row);
  diff_set_pair_costs(shown, breach->pair, row);
  describe(breach, table, row);
  Suspect suspect = {limit->level, breach->pair, cost, limit->bound == BOUND_FALL};
  Blame blame = limit->level == LEVEL_BENCHMARK ? lap_blame_find(blamer, filter, suspect, table)
                                                : blame_find(blamer, suspect, table);
  row_set_text(row, VERDICT_CAUSE, blame.cause);
  if (!blame.functions) return;
  row_set(row, VERDICT_FUNCTIONS, (Cell){.list = blame.functions});
  row_set(row, VERDICT_LINES, (Cell){.list = blame.lines});
}

static void sum_up(Verdict *verdict, const Comparison *comparison, const Limits *limits, const Breaches *breaches) {
  size_t broken = 0, count = limits->all.count;
  VECTOR_EACH(breach, &breaches->all) broken += breach == breaches->all.items || breach->limit != breach[-1].limit;
  verdict->has_passed = !broken;
  Error summary;
  if (count == 1)
    error_set(&summary, broken ? "the limit is broken" : "the limit holds");
  else if (broken)
    error_set(&summary, "%zu of %zu limits %s broken", broken, count, broken == 1 ? "is" : "are");
  else
    error_set(&summary, count == 2 ? "both limits hold" : "all %zu limits hold", count);
  if (breaches->too_small)
    error_append(&summary, ", leaving out %zu change%s below --min-change", breaches->too_small,
                 breaches->too_small == 1 ? "" : "s");
  Error failures;
  if (suite_has_failures(comparison, &failures)) {
    if (broken) error_append(&failures, ", and %s", summary.text);
    summary = failures;
    verdict->has_passed = false;
  }
  verdict->summary = arena_string(&verdict->table.arena, summary.text);
}

bool verdict_reach(Verdict *verdict, const Comparison *comparison, const Filter *filter, const Limits *limits,
                   const CostNames *shown, Error *err) {
  Table *table = &verdict->table;
  Breaches breaches = {0};
  DiffCosts costs = {0};
  bool done = suite_is_whole(comparison, limits, err) && breaches_find(comparison, limits, &breaches, table, err) &&
              (breaches.all.count || hidden_work_is_small(comparison, limits, err)) &&
              diff_find_costs(comparison, shown->items, shown->count, &costs, err);
  Cost usual = comparison_cost(comparison, comparison_usual_name(comparison));
  if (done && comparison_knows_old(comparison, LEVEL_RUN, usual)) diff_add_totals(comparison, usual, table);
  // The sum of a suite goes by which benchmarks it has.
  bool is_suite = comparison->pairs[LEVEL_BENCHMARK].count;
  VECTOR_EACH(figure, &table->figures) figure->column.traits |= is_suite ? COLUMN_DETAIL : 0;
  done = done && diff_add_cost_columns(comparison, &costs, table, err);
  if (done) {
    Blamer blamer = {.comparison = comparison};
    VECTOR_EACH(breach, &breaches.all) add_breach(&blamer, filter, breach, &costs, table);
    if (blamer.has_skipped)
      table_note(table, "so much broke a limit that only the first rows name functions and lines");
    blamer_free(&blamer);
    if (breaches.all.count && costs_run(comparison->runs[SIDE_OLD]) &&
        !run_plan(comparison->runs[SIDE_NEW]).reproducible)
      table_note(table, "without `record --reproducible`, counts can differ when nothing has changed");
    if (breaches.all.count) script_changes_note(comparison, usual, table);
    diff_note_differences(comparison, table);
    if (!is_suite) cycle_changes_explain(comparison, table);
    suite_add_totals(comparison, table);
    verdict->notable_benchmarks = suite_make_table(comparison, limits, &breaches, shown, &verdict->benchmarks);
    sum_up(verdict, comparison, limits, &breaches);
  }
  VECTOR_FREE(&costs.all);
  VECTOR_FREE(&breaches.all);
  return done;
}

void verdict_free(Verdict *verdict) {
  table_free(&verdict->table);
  table_free(&verdict->benchmarks);
}

void verdict_reject(Verdict *verdict, const char *why) { verdict->summary = arena_string(&verdict->table.arena, why); }
