// Chooses where sizes come from, and makes the table of the curves.
#include <string.h>

#include "compare/diff/soundness.h"
#include "compare/growth/growth.h"
#include "compare/growth/samples.h"
#include "profile/gaps.h"

enum { MODEL, R2, EXPONENT, COST, NAME, OWN_MODEL, VARIABLE, SIZES, MODULE, SOURCE_FILE, LINE, FULL_NAME, POINTS };

enum { COLUMNS_OF_FIT = COST + 1, MAX_METRICS = (TABLE_MAX_COLUMNS - POINTS - 1) / COLUMNS_OF_FIT };

static const Column point_columns[] = {
    {.key = "n", .type = COLUMN_REAL}, {.key = "cost", .type = COLUMN_REAL}, {.key = "fitted", .type = COLUMN_REAL}};
static const Column columns[] = {
    [MODEL] = {.key = "model", .type = COLUMN_TEXT},
    [R2] = {.key = "r2", .type = COLUMN_REAL},
    [EXPONENT] = {.key = "b", .type = COLUMN_REAL},
    [COST] = {.key = "cost", .type = COLUMN_COUNT},
    [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [OWN_MODEL] = {.key = "own_model", .type = COLUMN_TEXT},
    [VARIABLE] = {.key = "n", .type = COLUMN_TEXT},
    [SIZES] = {.key = "sizes", .type = COLUMN_COUNT},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [LINE] = {.key = "line", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [FULL_NAME] = {.key = "full_name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [POINTS] = {"points", COLUMN_LIST, COLUMN_DETAIL, point_columns, .item_column_count = COUNT_OF(point_columns)},
};

Growth growth_new(GrowthOptions options) {
  return (Growth){.options = options, .table = table_new(columns, COUNT_OF(columns), 0)};
}

void growth_add(Growth *growth, const Profile *profile, const char *name) {
  VECTOR_PUSH(&growth->runs, (GrowthRun){profile, name});
}

static void free_points(GrowthCurve *curve) {
  for (; curve; curve = curve->next) VECTOR_FREE(&curve->points);
}

void growth_free(Growth *growth) {
  VECTOR_EACH(curve, &growth->functions) free_points(curve);
  free_points(&growth->whole);
  VECTOR_FREE(&growth->functions);
  VECTOR_FREE(&growth->names);
  VECTOR_FREE(&growth->runs);
  table_free(&growth->table);
  costs_free(&growth->costs);
}

static int compare_samples(const void *left_item, const void *right_item) {
  const Sample *left = left_item, *right = right_item;
  return (left->size > right->size) - (left->size < right->size);
}

FitPoints samples_to_points(Samples *samples) {
  VECTOR_SORT(samples, compare_samples);
  FitPoints points = {0};
  VECTOR_EACH(sample, samples) {
    if (!points.count || points.items[points.count - 1].size != sample->size)
      VECTOR_PUSH(&points, (FitPoint){.size = sample->size});
    FitPoint *point = &points.items[points.count - 1];
    double distance = sample->cost - point->cost;
    point->cost += distance / ++point->samples;
    point->scatter += distance * (sample->cost - point->cost);
  }
  return points;
}

bool *growth_take_reference(Growth *growth, const GrowthRun *run, Error *err) {
  if (!costs_make(run->profile, &growth->options.filter, &growth->costs, err)) {
    error_prefix(err, "%s", run->name);
    return NULL;
  }
  VECTOR_EACH(note, &growth->costs.notes) table_note(&growth->table, "%s", *note);
  RunCosts nothing = {0};
  Comparison alone = comparison_make(&nothing, &growth->costs);
  bool *chosen = NULL;
  if (comparison_filter(&alone, &growth->options.filter, &growth->table, err)) {
    const CostPairs *pairs = &alone.pairs[LEVEL_FUNCTION];
    chosen = memory_zeroed(pairs->count, sizeof *chosen);
    for (size_t i = 0; i < pairs->count; i++) chosen[i] = pairs->items[i].is_chosen;
  }
  comparison_free(&alone);
  return chosen;
}

bool growth_compare(Growth *growth, const GrowthRun *run, RunCosts *costs, Comparison *comparison, Error *err) {
  *comparison = (Comparison){0};
  if (!costs_make(run->profile, &growth->options.filter, costs, err)) return error_prefix(err, "%s", run->name);
  if (!runs_are_comparable(costs, &growth->costs, err))
    return error_prefix(err, "%s is not comparable with the others, taking it as the old run", run->name);
  *comparison = comparison_make(costs, &growth->costs);
  return true;
}

static const List *list_points(const GrowthCurve *curve, Table *table) {
  List *list = table_new_list(table, &columns[POINTS], curve->points.count);
  for (size_t i = 0; i < list->count; i++) {
    const FitPoint *point = &curve->points.items[i];
    const double values[] = {point->size, point->cost, fit_predict(&curve->fit, point->size)};
    for (size_t j = 0; j < COUNT_OF(values); j++) row_set(list->rows[i], j, (Cell){.real = values[j]});
  }
  return list;
}

// From `first` on, the columns are as those from MODEL to COST.
static void set_fit(Row *row, size_t first, const GrowthCurve *curve) {
  row_set_text(row, first + MODEL, model_name(curve->fit.model));
  row_set(row, first + R2, (Cell){.real = curve->fit.r2});
  if (curve->fit.model >= MODEL_POWER) row_set(row, first + EXPONENT, (Cell){.real = curve->fit.exponent});
  row_set_number(row, first + COST, (uint64_t)(curve->points.items[curve->points.count - 1].cost + 0.5));
}

// Each of several metrics has its cost under its own key, and model_KEY, r2_KEY and b_KEY.
static void add_metric_columns(Growth *growth) {
  Table *table = &growth->table;
  Column *all = table_widen(table, growth->names.count * COLUMNS_OF_FIT);
  VECTOR_EACH(name, &growth->names) {
    for (size_t i = 0; i < COLUMNS_OF_FIT; i++) {
      Column column = columns[i];
      const char *key = i == COST ? cost_key(*name) : arena_format(&table->arena, "%s_%s", column.key, cost_key(*name));
      column.key = table_unused_key(table, key);
      if (i == R2 || i == EXPONENT) column.traits |= COLUMN_DETAIL;
      all[i].traits = all[OWN_MODEL].traits = COLUMN_DETAIL;
      all[table->column_count++] = column;
    }
  }
}

static void add_row(Growth *growth, const GrowthCurve *curve) {
  const CostItem *item = curve->item;
  Row *row = table_add_row(&growth->table);
  set_fit(row, 0, curve);
  size_t first = COUNT_OF(columns);
  for (const GrowthCurve *each = curve; curve->next && each; each = each->next, first += COLUMNS_OF_FIT)
    set_fit(row, first, each);
  row_set_text(row, NAME, item->name);
  if (curve->own_fit.model) row_set_text(row, OWN_MODEL, model_name(curve->own_fit.model));
  row_set_text(row, VARIABLE, curve->variable);
  row_set_number(row, SIZES, curve->points.count);
  row_set_text(row, MODULE, growth->costs.items[LEVEL_MODULE].items[item->module].name);
  row_set_text(row, SOURCE_FILE, item->file);
  if (item->line) row_set_number(row, LINE, item->line);
  row_set_text(row, FULL_NAME, item->unnamed_size ? item->name : item->full_name);
  row_set(row, POINTS, (Cell){.list = list_points(curve, &growth->table)});
}

// By their own costs, since inclusive ones would put _start and main first.
static int compare_curves(const void *left_item, const void *right_item, void *own) {
  const CostItem *left = ((const GrowthCurve *)left_item)->item, *right = ((const GrowthCurve *)right_item)->item;
  uint64_t left_cost = cost_of(own, left), right_cost = cost_of(own, right);
  return left_cost != right_cost ? (left_cost < right_cost ? 1 : -1) : (left > right) - (left < right);
}

static void add_whole(Table *table, const Column *keys, const Fit *fit) {
  VECTOR_PUSH(&table->figures, (Figure){keys[MODEL], {.text = model_name(fit->model)}});
  VECTOR_PUSH(&table->figures, (Figure){keys[R2], {.real = fit->r2}});
}

static void fill_table(Growth *growth) {
  Table *table = &growth->table;
  CostColumn *own = costs_find(&growth->costs, cost_name_own(growth->names.items[0]));
  if (growth->names.count > 1) add_metric_columns(growth);
  if (growth->functions.count)
    qsort_r(growth->functions.items, growth->functions.count, sizeof(GrowthCurve), compare_curves, own);
  VECTOR_EACH(curve, &growth->functions) add_row(growth, curve);
  const Column *keys = &table->columns[COUNT_OF(columns)];
  if (growth->whole.fit.model) add_whole(table, table->columns, &growth->whole.fit);
  for (const GrowthCurve *each = &growth->whole; growth->whole.next && each; each = each->next, keys += COLUMNS_OF_FIT)
    add_whole(table, keys, &each->fit);
  if (growth->names.count > 1) table_put_last_first(table, COUNT_OF(columns));
}

static bool has_param(const Growth *growth) {
  VECTOR_EACH(run, &growth->runs) VECTOR_EACH(param, &run->profile->params) {
    if (!growth->options.param || strcmp(param->name, growth->options.param) == 0) return true;
  }
  return false;
}

bool growth_finish(Growth *growth, Error *err) {
  if (!cost_names_parse(growth->options.filter.metrics, &growth->names, &growth->table.arena, err)) return false;
  if (growth->names.count > MAX_METRICS)
    return error_set(err, "--metric: this table has room for %d metrics", MAX_METRICS);
  bool has_arguments = false;
  VECTOR_EACH(run, &growth->runs) {
    if (!run_is_sound(run->profile, ANY_EXIT_STATUS, err)) return error_prefix(err, "cannot fit %s", run->name);
    const char *gap =
        growth_has_arguments(run->profile) ? profile_find_gap(run->profile, ASPECT_KEPT_CALLS, NULL) : NULL;
    if (gap) return error_set(err, "cannot fit %s: it is incomplete: %s", run->name, gap);
    uint32_t status = run->profile->run.exit_status;
    if (status && status != PROFILE_NONE) table_note(&growth->table, "%s exited with status %u", run->name, status);
    has_arguments |= growth_has_arguments(run->profile);
  }
  GrowthOptions *options = &growth->options;
  bool lacks_params = !has_param(growth) || (!options->param && growth->runs.count < FIT_MIN_SIZES);
  if (has_arguments && lacks_params && !options->argument) options->argument = options->param;
  bool done = options->argument || (has_arguments && lacks_params) ? growth_by_argument(growth, err)
                                                                   : growth_by_param(growth, err);
  if (done) fill_table(growth);
  return done;
}
