// Curves over the kept calls of each function: a call's inclusive instructions against one of its arguments.
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/suggest.h"
#include "compare/growth/samples.h"
#include "profile/times.h"

enum { MAX_BOUNDS = 5 };               // the parameters of a function that are tried as the ends of a range
static const double RANGE_GAIN = 0.5;  // a range must leave this much less unexplained than one argument does
static const double EXACT_R2 = 0.9999, LEAST_RANGE_R2 = 0.9;

// A size: one argument, or the length of the range between two.
typedef struct {
  const char *name;
  const char *start;  // or NULL
  Samples samples;
} Argument;

typedef VECTOR(Argument) Arguments;

static bool is_integer(const ProfileParameter *parameter) {
  return parameter->kind == PARAMETER_SIGNED || parameter->kind == PARAMETER_UNSIGNED;
}

static bool could_be_size(const ProfileParameter *parameter) {
  return is_integer(parameter) || parameter->kind == PARAMETER_FLOAT || parameter->kind == PARAMETER_STRING;
}

static bool could_be_range(const ProfileParameter *start, const ProfileParameter *end) {
  if (start->kind == PARAMETER_POINTER) return strcmp(start->type, end->type) == 0;
  return is_integer(start) && is_integer(end);
}

// `wanted` is NAME or NAME-START.
static bool is_named(const char *wanted, const char *name, const char *start) {
  size_t length = strlen(name);
  if (strncmp(wanted, name, length) != 0) return false;
  return start ? wanted[length] == '-' && strcmp(wanted + length + 1, start) == 0 : !wanted[length];
}

static void add_sample(Arguments *arguments, const char *wanted, const char *name, const char *start, Sample sample) {
  if ((wanted && !is_named(wanted, name, start)) || !(sample.size > 0 && isfinite(sample.size))) return;
  VECTOR_EACH(argument, arguments) {
    if (strcmp(argument->name, name) != 0 || strcmp(argument->start ? argument->start : "", start ? start : "") != 0)
      continue;
    VECTOR_PUSH(&argument->samples, sample);
    return;
  }
  Argument added = {.name = name, .start = start};
  VECTOR_PUSH(&added.samples, sample);
  VECTOR_PUSH(arguments, added);
}

static void add_call(const Profile *profile, const ProfileCall *call, const char *wanted, Arguments *arguments) {
  size_t count;
  const ProfileParameter *parameters = profile_parameters(profile, call->function, &count);
  double cost = (double)call->instructions;
  for (size_t i = 0; i < count; i++) {
    if (!(call->known >> i & 1)) continue;
    const ProfileParameter *end = &parameters[i];
    double value = profile_parameter_value(end, call->values[i]);
    if (could_be_size(end)) add_sample(arguments, wanted, end->name, NULL, (Sample){value, cost});
    for (size_t j = 0; j < i && (wanted || i < MAX_BOUNDS); j++) {
      if (!(call->known >> j & 1) || !could_be_range(&parameters[j], end)) continue;
      double length = value - profile_parameter_value(&parameters[j], call->values[j]);
      add_sample(arguments, wanted, end->name, parameters[j].name, (Sample){length, cost});
    }
  }
}

static bool add_run(Growth *growth, const GrowthRun *run, const bool *chosen, Arguments *by_function, Error *err) {
  RunCosts costs;
  Comparison comparison;
  bool done = growth_compare(growth, run, &costs, &comparison, err);
  VECTOR_EACH(trace, &run->profile->traces) {
    for (CallReader reader = calls_read(trace); done && costs.scopes[trace->scope] && calls_next(&reader);) {
      uint32_t pair = comparison_pair_of(&comparison, SIDE_OLD, reader.call.function);
      if (reader.call.returned && pair < growth->costs.items[LEVEL_FUNCTION].count && chosen[pair])
        add_call(run->profile, &reader.call, growth->options.argument, &by_function[pair]);
    }
  }
  comparison_free(&comparison);
  costs_free(&costs);
  return done;
}

// Ranges are tried after single arguments, and only a range that fits well is more than a coincidence.
static bool tells_more(const Fit *fit, bool is_range, const Fit *than) {
  bool grows = fit->model > MODEL_CONSTANT;
  if (is_range && !(grows && fit->r2 >= LEAST_RANGE_R2)) return false;
  if (!than->model || grows != (than->model > MODEL_CONSTANT)) return !than->model || grows;
  return is_range ? than->r2 < EXACT_R2 && 1 - fit->r2 < RANGE_GAIN * (1 - than->r2) : fit->r2 > than->r2;
}

static int compare_arguments(const void *left_item, const void *right_item) {
  const Argument *left = left_item, *right = right_item;
  if (!left->start != !right->start) return left->start ? 1 : -1;
  int order = strcmp(left->name, right->name);
  return order || !left->start ? order : strcmp(left->start, right->start);
}

static const char *name_size(const Argument *argument, Arena *arena) {
  if (!argument->start) return argument->name;
  char *name = arena_allocate(arena, strlen(argument->name) + strlen(argument->start) + 2);
  stpcpy(stpcpy(stpcpy(name, argument->name), "-"), argument->start);
  return name;
}

// Adds the curve of the argument that explains the cost best, and frees the arguments. Returns the most sizes seen.
static size_t fit_function(Growth *growth, CostItem *item, Arguments *arguments) {
  GrowthCurve best = {.item = item};
  size_t most = 0;
  VECTOR_SORT(arguments, compare_arguments);
  VECTOR_EACH(argument, arguments) {
    FitPoints points = samples_to_points(&argument->samples);
    bool is_guessed_range = argument->start && !growth->options.argument;
    if (!is_guessed_range) most = MAX(most, points.count);
    Fit fit = points.count >= FIT_MIN_SIZES ? fit_points(points.items, points.count) : (Fit){0};
    if (fit.model && tells_more(&fit, is_guessed_range, &best.fit)) {
      VECTOR_FREE(&best.points);
      best = (GrowthCurve){
          .item = item, .variable = name_size(argument, &growth->table.arena), .points = points, .fit = fit};
    } else {
      VECTOR_FREE(&points);
    }
    VECTOR_FREE(&argument->samples);
  }
  VECTOR_FREE(arguments);
  item->fit = best.fit;
  if (best.fit.model) VECTOR_PUSH(&growth->functions, best);
  return MAX(most, best.points.count);
}

static bool check_argument(const Profile *profile, const char *name, Error *err) {
  Suggestions near = {.wanted = name};
  const ProfileParameter *last = profile->parameters.items + profile->parameters.count;
  VECTOR_EACH(parameter, &profile->parameters) {
    for (const ProfileParameter *end = parameter + 1; end < last && end->function == parameter->function; end++)
      if (could_be_range(parameter, end) && is_named(name, end->name, parameter->name)) return true;
    if (!could_be_size(parameter)) continue;
    if (strcmp(parameter->name, name) == 0) return true;
    suggest_offer(&near, parameter->name);
  }
  error_set(err, "no kept call has a number, string or range named '%s'", name);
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
  if (!growth->names.count) VECTOR_PUSH(&growth->names, inclusive_instructions);
  VECTOR_EACH(name, &growth->names) {
    if (!name->is_inclusive || metric_known(name->metric) != instructions_metric)
      return error_set(err, "a call has only its inclusive instructions, not %s", cost_key(*name));
  }
  if (!instructions_metric->is_recorded(last->profile, instructions_metric, err)) return false;
  if (!growth_has_arguments(last->profile))
    return error_set(err, "%s has no calls with arguments; build with -g and record with --args", last->name);
  if (options->argument && !check_argument(last->profile, options->argument, err)) return false;
  bool *chosen = growth_take_reference(growth, last, err);
  bool done = chosen && fit_calls(growth, chosen, err);
  free(chosen);
  return done;
}
