// Compares the benchmark's two laps as if they were whole runs, so that code which it shares with others counts only
// with what it ran here. A baseline does not allow that.
#include "compare/gate/lap_blame.h"

#include "compare/diff/cycle_changes.h"
#include "query/cycles/explain.h"

enum { MAX_LAPS_COMPARED = 50 };

// The costs stay zeroed for a side that lacks the benchmark.
static bool open_lap(const RunCosts *run, const CostItem *benchmark, const Filter *whole, RunCosts *lap) {
  if (!cost_item_ran(benchmark)) return true;
  bool *scopes = costs_scopes_of(run, benchmark);
  bool done = costs_make(run->profile, &(Filter){.scopes = scopes, .weights = whole->weights}, lap, &(Error){0});
  free(scopes);
  if (done) costs_divide(lap, benchmark->laps);
  return done;
}

// The texts are the laps', which are about to be freed.
static void keep_texts(const List *list, Table *table) {
  for (size_t i = 0; list && i < list->count; i++)
    for (size_t column = 0; column < DIFF_COLUMN_COUNT; column++)
      if (row_has(list->rows[i], column) && table->columns[column].type == COLUMN_TEXT)
        row_set_text(list->rows[i], column, arena_string(&table->arena, list->rows[i]->cells[column].text));
}

static const char *keep_explanation(const Table *explained, Table *table) {
  return explanation_of(explained) ? arena_string(&table->arena, explanation_of(explained)) : NULL;
}

static const char *explain(const Comparison *comparison, const CostPair *pair, Table *table) {
  Table explained = {0};
  if (cost_item_ran(pair->of[SIDE_OLD])) cycle_changes_explain_pair(comparison, pair, &explained);
  const char *cause = keep_explanation(&explained, table);
  table_free(&explained);
  return cause;
}

static Blame compare_laps(RunCosts laps[SIDE_COUNT], Suspect suspect, Table *table) {
  Comparison comparison = comparison_make(&laps[SIDE_OLD], &laps[SIDE_NEW]);
  Blamer blamer = {.comparison = &comparison};
  const CostPair *run = comparison.pairs[LEVEL_RUN].items;
  Cost cost = comparison_cost(&comparison, cost_name_own(suspect.cost.name));
  Blame blame = blame_find(&blamer, (Suspect){LEVEL_RUN, run, cost, suspect.has_fallen}, table);
  keep_texts(blame.functions, table);
  keep_texts(blame.lines, table);
  if (!(blame.cause = explain(&comparison, run, table))) {
    cycles_explain(laps[SIDE_NEW].query, NULL);
    blame.cause = keep_explanation(laps[SIDE_NEW].query->notes, table);
  }
  blamer_free(&blamer);
  comparison_free(&comparison);
  return blame;
}

Blame lap_blame_find(Blamer *blamer, const Filter *filter, Suspect suspect, Table *table) {
  const Comparison *comparison = blamer->comparison;
  RunCosts laps[SIDE_COUNT] = {0};
  bool is_open = blamer->laps++ < MAX_LAPS_COMPARED;
  for (Side side = 0; side < SIDE_COUNT; side++)
    is_open = is_open && (comparison->runs[side]->profile || !suspect.pair->of[side]) &&
              open_lap(comparison->runs[side], suspect.pair->of[side], filter, &laps[side]);
  Blame blame = is_open ? compare_laps(laps, suspect, table) : blame_find(blamer, suspect, table);
  if (!is_open) blame.cause = explain(comparison, suspect.pair, table);
  for (Side side = 0; side < SIDE_COUNT; side++) costs_free(&laps[side]);
  return blame;
}
