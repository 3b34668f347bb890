// Curves over the kept calls of each function: a call's inclusive instructions against one of its arguments.
#include <math.h>
#include <string.h>

#include "analysis/growth/samples.h"
#include "base/suggest.h"
#include "profile/times.h"

typedef struct {
  const char *name;
  Samples samples;
} Argument;

typedef VECTOR(Argument) Arguments;

static bool could_be_size(const ProfileParameter *parameter) {
  return parameter->kind == PARAMETER_SIGNED || parameter->kind == PARAMETER_UNSIGNED ||
         parameter->kind == PARAMETER_FLOAT || parameter->kind == PARAMETER_STRING;
}

static Samples *samples_of(Arguments *arguments, const char *name) {
  VECTOR_EACH(argument, arguments) if (strcmp(argument->name, name) == 0) return &argument->samples;
  VECTOR_PUSH(arguments, (Argument){.name = name});
  return &arguments->items[arguments->count - 1].samples;
}

static void add_call(const Profile *profile, const ProfileCall *call, const char *wanted, Arguments *arguments) {
  size_t count;
  const ProfileParameter *parameters = profile_parameters(profile, call->function, &count);
  for (size_t i = 0; i < count; i++) {
    if (!(call->known >> i & 1) || !could_be_size(&parameters[i])) continue;
    if (wanted && strcmp(parameters[i].name, wanted) != 0) continue;
    double size = profile_parameter_value(&parameters[i], call->values[i]);
    Samples *samples = samples_of(arguments, parameters[i].name);
    if (size > 0 && isfinite(size)) VECTOR_PUSH(samples, (Sample){size, (double)call->instructions});
  }
}

static bool add_run(Growth *growth, const GrowthRun *run, const bool *chosen, Arguments *by_function, Error *err) {
  RunCosts costs;
  Comparison comparison;
  bool done = growth_compare(growth, run, &costs, &comparison, err);
  VECTOR_EACH(trace, &run->profile->traces) {
    for (CallReader reader = calls_read(trace); done && costs.scopes[trace->scope] && calls_next(&reader);) {
      uint32_t pair = comparison.pair_of[SIDE_OLD][LEVEL_FUNCTION][costs.function_of[reader.call.function]];
      if (reader.call.returned && pair < growth->costs.items[LEVEL_FUNCTION].count && chosen[pair])
        add_call(run->profile, &reader.call, growth->options.argument, &by_function[pair]);
    }
  }
  comparison_free(&comparison);
  costs_free(&costs);
  return done;
}

static bool tells_more(const Fit *fit, const Fit *than) {
  bool grows = fit->model > MODEL_CONSTANT;
  return !than->model || (grows != (than->model > MODEL_CONSTANT) ? grows : fit->r2 > than->r2);
}

// Adds the curve of the argument that explains the cost best, and frees the arguments. Returns the most sizes seen.
static size_t fit_function(Growth *growth, CostItem *item, Arguments *arguments) {
  GrowthCurve best = {.item = item};
  size_t most = 0;
  VECTOR_EACH(argument, arguments) {
    FitPoints points = samples_to_points(&argument->samples);
    if (points.count > most) most = points.count;
    Fit fit = points.count >= FIT_MIN_SIZES ? fit_points(points.items, points.count) : (Fit){0};
    if (fit.model && tells_more(&fit, &best.fit)) {
      VECTOR_FREE(&best.points);
      best = (GrowthCurve){.item = item, .variable = argument->name, .points = points, .fit = fit};
    } else {
      VECTOR_FREE(&points);
    }
    VECTOR_FREE(&argument->samples);
  }
  VECTOR_FREE(arguments);
  item->fit = best.fit;
  if (best.fit.model) VECTOR_PUSH(&growth->functions, best);
  return most;
}

static bool check_argument(const Profile *profile, const char *name, Error *err) {
  Suggestions near = {.wanted = name};
  VECTOR_EACH(parameter, &profile->parameters) {
    if (!could_be_size(parameter)) continue;
    if (strcmp(parameter->name, name) == 0) return true;
    suggest_offer(&near, parameter->name);
  }
  error_set(err, "no kept call has a number or a string named '%s'", name);
  if (!suggest_append(&near, "", err)) error_append(err, "; `census report --by call` shows the arguments");
  return false;
}

static bool fit_calls(Growth *growth, const bool *chosen, Error *err) {
  CostItems *functions = &growth->costs.items[LEVEL_FUNCTION];
  Arguments *by_function = memory_zeroed(functions->count, sizeof *by_function);
  bool done = true;
  VECTOR_EACH(run, &growth->runs) done = done && add_run(growth, run, chosen, by_function, err);
  size_t most = 0, left_out = 0;
  for (size_t i = 0; i < functions->count; i++) {
    size_t sizes = fit_function(growth, &functions->items[i], &by_function[i]);
    if (sizes > most) most = sizes;
    left_out += sizes && sizes < FIT_MIN_SIZES;
  }
  free(by_function);
  if (done && most < FIT_MIN_SIZES)
    return error_set(
        err, "growth needs at least %d different sizes above 0, and no argument of the kept calls%s has more than %zu",
        FIT_MIN_SIZES, growth->table.notes.count ? " that the filters leave" : "", most);
  if (left_out)
    table_note(&growth->table, "%zu function%s left out for having fewer than %d different sizes", left_out,
               left_out == 1 ? " is" : "s are", FIT_MIN_SIZES);
  return done;
}

bool growth_by_argument(Growth *growth, Error *err) {
  GrowthOptions *options = &growth->options;
  const GrowthRun *last = &growth->runs.items[growth->runs.count - 1];
  if (options->kind != COST_KINDS && options->kind != COST_INCLUSIVE)
    return error_set(err, "a call has only its inclusive instructions, not %s", cost_name(options->kind));
  options->kind = COST_INCLUSIVE;
  if (!growth_has_arguments(last->profile))
    return error_set(err, "%s has no calls with arguments; build with -g and record with --args", last->name);
  if (options->argument && !check_argument(last->profile, options->argument, err)) return false;
  bool *chosen = growth_take_reference(growth, last, err);
  bool done = chosen && fit_calls(growth, chosen, err);
  free(chosen);
  return done;
}
