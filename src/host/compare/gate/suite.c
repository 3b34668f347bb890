// Gives each benchmark an outcome. One that failed in the old run has nothing to be compared with, and so counts as
// new.
#include "compare/gate/suite.h"

#include <math.h>
#include <sys/param.h>

#include "base/pattern.h"

enum { MAX_NAMED = 5, MAX_COSTS = 8 };

// In the order of the table.
typedef enum { FAILED, BROKEN, CHANGED, ADDED, REMOVED, SAME, ALONE } Outcome;

static const char *const OUTCOMES[] = {"failed", "broke a limit", "changed", "added", "removed", "same", "passed"};

static bool has_old(const Comparison *comparison) { return costs_run(comparison->runs[SIDE_OLD]); }

// SAME stands for any that both runs measured.
static Outcome presence_of(const Comparison *comparison, const CostPair *pair) {
  if (!pair->of[SIDE_NEW]) return REMOVED;
  if (pair->of[SIDE_NEW]->failure) return FAILED;
  return cost_item_ran(pair->of[SIDE_OLD]) ? SAME : has_old(comparison) ? ADDED : ALONE;
}

static bool may_be_removed(const Limits *limits, const char *name) {
  bool matches = false;
  VECTOR_EACH(text, &limits->removed) {
    Pattern *pattern = pattern_compile(*text, &(Error){0});
    // A plain name must not excuse the others that hold it.
    matches |= pattern_match(pattern, name) >= (strpbrk(*text, "^$*+?|") ? PATTERN_EXPRESSION : PATTERN_LITERAL);
    pattern_free(pattern);
  }
  return matches;
}

bool suite_is_whole(const Comparison *comparison, const Limits *limits, Error *err) {
  size_t count = 0;
  VECTOR_EACH(pair, &comparison->pairs[LEVEL_BENCHMARK]) {
    const char *name = pair_item(pair)->name;
    if (pair->of[SIDE_NEW] || may_be_removed(limits, name)) continue;
    if (!count++) error_set(err, "the new run lacks benchmarks of the old one:");
    if (count <= MAX_NAMED) error_append(err, "%s '%.120s'", count > 1 ? "," : "", name);
  }
  if (count > MAX_NAMED) error_append(err, " and %zu more", count - MAX_NAMED);
  if (count) error_append(err, ". If that is meant, add --allow-removed PATTERN, or write the baseline again");
  return !count;
}

bool suite_has_failures(const Comparison *comparison, Error *summary) {
  size_t count = 0;
  VECTOR_EACH(item, &comparison->runs[SIDE_NEW]->items[LEVEL_BENCHMARK]) {
    if (item->failure && !count++)
      error_set(summary, "the benchmark %.200s failed (%.300s)", item->name, item->failure);
  }
  if (count > 1) error_append(summary, ", as did %zu more", count - 1);
  return count;
}

void suite_add_totals(const Comparison *comparison, Table *table) {
  static const Column name = {.type = COLUMN_TEXT};
  static const Outcome listed[] = {ADDED, REMOVED, FAILED};
  const CostPairs *pairs = &comparison->pairs[LEVEL_BENCHMARK];
  for (size_t i = 0; pairs->count && i < COUNT_OF(listed); i++) {
    Column column = {OUTCOMES[listed[i]], COLUMN_LIST, COLUMN_DETAIL, &name, .item_column_count = 1};
    List *names = table_new_list(table, &column, pairs->count);
    names->count = 0;
    VECTOR_EACH(pair, pairs) {
      if (presence_of(comparison, pair) == listed[i])
        row_set_text(names->rows[names->count++], 0, pair_item(pair)->name);
    }
    VECTOR_PUSH(&table->figures, (Figure){column, {.list = names}});
  }
}

typedef VECTOR(Cost) ShownCosts;

static void show(const Comparison *comparison, CostName name, ShownCosts *costs) {
  Cost cost = comparison_cost(comparison, cost_name_own(name));
  VECTOR_EACH(other, costs) if (other->of[SIDE_NEW] == cost.of[SIDE_NEW]) return;
  if (cost.of[SIDE_NEW] && costs->count < MAX_COSTS) VECTOR_PUSH(costs, cost);
}

typedef struct {
  const CostPair *pair;
  Outcome outcome;
  double change;  // the largest, as a share of the old cost
} Result;

static Result result_of(const Comparison *comparison, const CostPair *pair, const ShownCosts *costs) {
  Result result = {pair, presence_of(comparison, pair), 0};
  VECTOR_EACH(cost, costs) {
    double old = (double)pair_value(pair, SIDE_OLD, *cost), new = (double)pair_value(pair, SIDE_NEW, *cost);
    if (result.outcome == SAME && cost_is_in_both(*cost))
      result.change = MAX(result.change, fabs(new - old) / MAX(old, 1));
  }
  if (result.change > 0) result.outcome = CHANGED;
  return result;
}

static int compare_results(const void *left_item, const void *right_item) {
  const Result *left = left_item, *right = right_item;
  if (left->outcome != right->outcome) return left->outcome < right->outcome ? -1 : 1;
  if (left->change != right->change) return left->change > right->change ? -1 : 1;
  return strverscmp(pair_item(left->pair)->name, pair_item(right->pair)->name);
}

enum { NAME, OUTCOME, FIRST_COST };
enum { OLD, NEW, PERCENT, COLUMNS_OF_COST };

static void add_columns(const ShownCosts *costs, Table *table) {
  table->column_count = FIRST_COST + costs->count * COLUMNS_OF_COST + 1;
  Column *columns = arena_allocate(&table->arena, table->column_count * sizeof *columns);
  table->columns = columns;
  columns[NAME] = (Column){.key = "benchmark", .type = COLUMN_TEXT};
  columns[OUTCOME] = (Column){.key = "status", .type = COLUMN_TEXT};
  columns += FIRST_COST;
  VECTOR_EACH(cost, costs) {
    columns[OLD] = (Column){.key = "old", .type = COLUMN_COUNT};
    columns[NEW] = (Column){.key = cost_key(cost->name), .type = COLUMN_COUNT};
    columns[PERCENT] = (Column){.key = "change", .type = COLUMN_REAL, .traits = COLUMN_PERCENT};
    columns += COLUMNS_OF_COST;
  }
  *columns = (Column){.key = "failure", .type = COLUMN_TEXT};
}

static void add_row(const Result *result, const ShownCosts *costs, Table *table) {
  const CostPair *pair = result->pair;
  Row *row = table_add_row(table);
  row_set_text(row, NAME, pair_item(pair)->name);
  row_set_text(row, OUTCOME, OUTCOMES[result->outcome]);
  size_t first = FIRST_COST;
  VECTOR_EACH(cost, costs) {
    double old = (double)pair_value(pair, SIDE_OLD, *cost), new = (double)pair_value(pair, SIDE_NEW, *cost);
    for (Side side = 0; side < SIDE_COUNT; side++)
      if (cost->of[side] && cost_item_ran(pair->of[side]))
        row_set_number(row, first + (side == SIDE_OLD ? OLD : NEW), pair_value(pair, side, *cost));
    if (old > 0 && row_has(row, first + NEW) && new != old)
      row_set(row, first + PERCENT, (Cell){.real = 100 * (new - old) / old});
    first += COLUMNS_OF_COST;
  }
  if (result->outcome == FAILED) row_set_text(row, first, pair_item(pair)->failure);
}

size_t suite_make_table(const Comparison *comparison, const Limits *limits, const Breaches *breaches,
                        const CostNames *shown, Table *table) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_BENCHMARK];
  if (!pairs->count) return 0;
  ShownCosts costs = {0};
  VECTOR_EACH(limit, &limits->all) if (limit->level == LEVEL_BENCHMARK) show(comparison, limit->cost, &costs);
  VECTOR_EACH(name, shown) show(comparison, *name, &costs);
  if (!costs.count) show(comparison, own_instructions, &costs);
  add_columns(&costs, table);
  VECTOR(Result) results = {0};
  VECTOR_EACH(pair, pairs) VECTOR_PUSH(&results, result_of(comparison, pair, &costs));
  VECTOR_EACH(breach, &breaches->all) {
    if (breach->limit->level == LEVEL_BENCHMARK) results.items[breach->pair - pairs->items].outcome = BROKEN;
  }
  VECTOR_SORT(&results, compare_results);
  size_t notable = 0;
  VECTOR_EACH(result, &results) {
    add_row(result, &costs, table);
    notable += result->outcome < SAME;
  }
  VECTOR_FREE(&results);
  VECTOR_FREE(&costs);
  return notable;
}
