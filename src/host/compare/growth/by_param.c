// Curves over several runs, whose sizes are the values of a `record --param`.
#include <string.h>

#include "base/suggest.h"
#include "compare/growth/samples.h"

// NULL if the run has none of that name.
static const ProfileParam *find_param(const Profile *profile, const char *name) {
  VECTOR_EACH(param, &profile->params) if (strcmp(param->name, name) == 0) return param;
  return NULL;
}

static double size_of(const GrowthRun *run, const char *name) {
  const ProfileParam *param = find_param(run->profile, name);
  return param ? strtod(param->value, NULL) : 0;
}

static size_t count_sizes(const Growth *growth, const char *name) {
  Samples samples = {0};
  VECTOR_EACH(run, &growth->runs)
  if (find_param(run->profile, name)) VECTOR_PUSH(&samples, (Sample){size_of(run, name), 0});
  FitPoints points = samples_to_points(&samples);
  size_t count = points.count;
  VECTOR_FREE(&points);
  VECTOR_FREE(&samples);
  return count;
}

static bool choose_param(Growth *growth, Error *err) {
  const GrowthRun *first = growth->runs.items;
  if (!first->profile->params.count)
    return error_set(err,
                     "%s has no size; growth needs at least %d sizes: record a run for each with --param n=NUMBER, or "
                     "one run with --args",
                     first->name, FIT_MIN_SIZES);
  const char *varying = NULL;
  VECTOR_EACH(param, &first->profile->params) {
    if (count_sizes(growth, param->name) < 2) continue;
    if (varying) return error_set(err, "both %s and %s vary; choose one with --param", varying, param->name);
    varying = param->name;
  }
  growth->options.param = varying ? varying : first->profile->params.items->name;
  return true;
}

static bool check_sizes(const Growth *growth, const char *name, Error *err) {
  VECTOR_EACH(run, &growth->runs) {
    if (size_of(run, name) > 0) continue;
    if (find_param(run->profile, name))
      return error_set(err, "%s in %s is not above 0, so it is no size", name, run->name);
    Suggestions near = {.wanted = name};
    VECTOR_EACH(param, &run->profile->params) suggest_offer(&near, param->name);
    error_set(err, "%s was not recorded with --param %s=NUMBER", run->name, name);
    suggest_append(&near, "", err);
    return false;
  }
  size_t count = count_sizes(growth, name);
  return count >= FIT_MIN_SIZES ||
         error_set(err, "growth needs at least %d different sizes, and has %zu; record %zu more with --param %s=NUMBER",
                   FIT_MIN_SIZES, count, FIT_MIN_SIZES - count, name);
}

// What each run cost in one function.
typedef struct {
  Samples cost, own;
} Series;

static void add_sample(Series *series, const CostColumn *column, const CostItem *item, double size) {
  VECTOR_PUSH(&series->cost, (Sample){size, (double)cost_with_copies(column, item)});
  if (column->is_inclusive) VECTOR_PUSH(&series->own, (Sample){size, (double)cost_with_copies(column->own, item)});
}

// For each metric, `series` has one for each function of the reference, and then the whole run's.
static bool add_run(Growth *growth, const GrowthRun *run, const bool *chosen, Series *series, Error *err) {
  RunCosts costs;
  Comparison comparison;
  bool done = growth_compare(growth, run, &costs, &comparison, err);
  double size = size_of(run, growth->options.param);
  size_t count = growth->costs.items[LEVEL_FUNCTION].count;
  for (size_t metric = 0; done && metric < growth->names.count; metric++, series += count + 1) {
    const CostColumn *column = costs_column(&costs, growth->names.items[metric], run->name, err);
    if (!(done = column)) break;
    for (size_t i = 0; i < count; i++)
      if (chosen[i]) add_sample(&series[i], column, comparison.pairs[LEVEL_FUNCTION].items[i].of[SIDE_OLD], size);
    add_sample(&series[count], column, costs_run(&costs), size);
  }
  comparison_free(&comparison);
  costs_free(&costs);
  return done;
}

// The series of the other metrics follow at the stride.
static GrowthCurve fit_series(Growth *growth, Series *first, size_t stride, CostItem *item) {
  GrowthCurve curve = {0};
  for (size_t metric = growth->names.count; metric--;) {
    Series *series = first + metric * stride;
    GrowthCurve *next = curve.item ? arena_copy(&growth->table.arena, &curve, sizeof curve) : NULL;
    curve = (GrowthCurve){item, growth->options.param, samples_to_points(&series->cost), .next = next};
    FitPoints own = samples_to_points(&series->own);
    if (own.count) curve.own_fit = fit_points(own.items, own.count);
    item->fit = curve.fit = fit_points_with_part(curve.points.items, curve.points.count, &curve.own_fit);
    VECTOR_FREE(&own);
  }
  return curve;
}

// Keeps the functions that have a cost in some metric.
static bool choose_costly(Growth *growth, bool *chosen, Error *err) {
  RunCosts *costs = &growth->costs;
  if (!growth->names.count)
    VECTOR_PUSH(&growth->names,
                costs_find(costs, inclusive_instructions) ? inclusive_instructions : costs_usual_name(costs));
  const CostColumn *columns[TABLE_MAX_COLUMNS];
  for (size_t i = 0; i < growth->names.count; i++) {
    if (!(columns[i] = costs_column(costs, growth->names.items[i], "these runs", err))) return false;
    if (columns[i]->is_inclusive) metric_note_path_sharing(&columns[i]->metric, &growth->table);
  }
  VECTOR_EACH(function, &costs->items[LEVEL_FUNCTION]) {
    bool has_cost = false;
    for (size_t i = 0; i < growth->names.count; i++) has_cost |= cost_with_copies(columns[i], function) != 0;
    chosen[function->index] &= has_cost;
  }
  return true;
}

static bool fit_runs(Growth *growth, bool *chosen, Error *err) {
  if (!choose_costly(growth, chosen, err)) return false;
  CostItems *functions = &growth->costs.items[LEVEL_FUNCTION];
  size_t stride = functions->count + 1;
  Series *series = memory_zeroed(stride * growth->names.count, sizeof *series);
  bool done = true;
  VECTOR_EACH(run, &growth->runs) done = done && add_run(growth, run, chosen, series, err);
  if (done) growth->whole = fit_series(growth, &series[functions->count], stride, costs_run(&growth->costs));
  for (size_t i = 0; done && i < functions->count; i++)
    if (chosen[i]) VECTOR_PUSH(&growth->functions, fit_series(growth, &series[i], stride, &functions->items[i]));
  for (size_t i = 0; i < stride * growth->names.count; i++) {
    VECTOR_FREE(&series[i].cost);
    VECTOR_FREE(&series[i].own);
  }
  free(series);
  return done;
}

bool growth_by_param(Growth *growth, Error *err) {
  if (!growth->options.param && !choose_param(growth, err)) return false;
  const char *name = growth->options.param;
  if (!check_sizes(growth, name, err)) return false;
  const GrowthRun *largest = growth->runs.items;
  VECTOR_EACH(run, &growth->runs) if (size_of(run, name) >= size_of(largest, name)) largest = run;
  bool *chosen = growth_take_reference(growth, largest, err);
  bool done = chosen && fit_runs(growth, chosen, err);
  free(chosen);
  return done;
}
