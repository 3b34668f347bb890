// The views by function and by module.

#include "query/times.h"
#include "views/views.h"

enum {
  INCLUSIVE = 1,
  CALLS,
  TIMES,
  FUNCTION_NAME = TIMES + TIME_TOTAL_COLUMN_COUNT,
  FULL_NAME,
  SYMBOL,
  FUNCTION_MODULE,
  SOURCE_FILE,
  SOURCE_LINE,
  ADDRESS,
  REP_ITERATIONS,
  LABEL,
  TIME_SPREAD
};
static const Column function_columns[] = {
    INSTRUCTIONS_COLUMN,
    [INCLUSIVE] = INCLUSIVE_COLUMN,
    [CALLS] = CALLS_COLUMN,
    [TIMES] = TIME_TOTAL_COLUMNS,
    [FUNCTION_NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [FULL_NAME] = {.key = "full_name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [SYMBOL] = {.key = "symbol", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [FUNCTION_MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS, .traits = COLUMN_DETAIL},
    [REP_ITERATIONS] = {.key = "rep_iterations", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL | COLUMN_OF_METRIC},
    [LABEL] = LABEL_COLUMN,
    [TIME_SPREAD] = TIME_SPREAD_COLUMNS(COLUMN_DETAIL),
};

uint64_t *view_function_column(Report *report, const Metric *metric) {
  if (!metric->is_recorded(report->profile, metric, &(Error){0})) return NULL;
  return query_by_function(&report->query, metric, (Grouping){0}, false).own;
}

void view_describe_names(Row *row, const ProfileNames *names, const char *module) {
  row_set_text(row, FUNCTION_NAME, names->name);
  row_set_text(row, FULL_NAME, names->full_name);
  row_set_text(row, SYMBOL, names->symbol);
  row_set_text(row, FUNCTION_MODULE, module);
}

void view_describe_function(Row *row, const Profile *profile, uint32_t index, const uint64_t *calls) {
  const ProfileFunction *function = &profile->functions.items[index];
  view_describe_names(row, &function->names, profile->modules.items[function->module].name);
  row_set_position(row, SOURCE_FILE, profile, function->file, function->line);
  row_set_number(row, ADDRESS, function->address);
  row_set_text(row, LABEL, function->label);
  if (calls) row_set_number(row, CALLS, calls[index]);
}

static void add_functions(Report *report) {
  const Profile *profile = report->profile;
  const char *sort = report->options->limit.sort;
  int sorted = sort ? table_find_column(report->table, sort) : -1;
  if (!profile_has_paths(profile) && (sorted == INCLUSIVE || sorted == CALLS))
    table_note(report->table, "--sort %s needs call paths; record again without --flat", sort);
  if (!profile->timers.count &&
      (sorted == TIMES || sorted == TIMES + 1 || (sorted >= TIME_SPREAD && sorted < (int)COUNT_OF(function_columns))))
    table_note(report->table, "--sort %s needs times; record again with --time", sort);
  Costs *costs = report_by_function(report, true);
  uint64_t *calls = view_function_column(report, calls_metric);
  uint64_t *iterations = view_function_column(report, metric_known(function_columns[REP_ITERATIONS].key));
  TimeSums times = times_sum(profile, &report->query.selection, TIMER_FUNCTION);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    Row *row = report->query.selection.functions[i] ? report_add_row(report, costs, i) : NULL;
    if (!row) continue;
    view_describe_function(row, profile, i, calls);
    if (iterations) row_set_number(row, REP_ITERATIONS, iterations[i]);
    const TimeSum *time = times_find(&times, i, profile->functions.items[i].address);
    times_set_totals(row, TIMES, time);
    times_set_spread(row, TIME_SPREAD, time);
  }
  times_free_sums(&times);
  report_free_costs(report, costs);
  free(iterations);
  free(calls);
}

const View function_view = {.name = "function",
                            VIEW_COLUMNS(function_columns),
                            .has_inclusive = true,
                            .add_costs = add_functions,
                            .with_own_code = &own_function_view};

enum { MODULE_NAME = 1, MODULE_PATH, BUILD_ID };
static const Column module_columns[] = {
    INSTRUCTIONS_COLUMN,
    [MODULE_NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE_PATH] = {.key = "path", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [BUILD_ID] = {.key = "build_id", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

// The functions that the filters leave out are one more group, which has no row.
static void add_modules(Report *report) {
  const Profile *profile = report->profile;
  Query *query = &report->query;
  uint32_t *modules = memory_zeroed(profile->functions.count, sizeof *modules),
           count = (uint32_t)profile->modules.count;
  for (size_t i = 0; i < profile->functions.count; i++)
    modules[i] = query->selection.functions[i] ? profile->functions.items[i].module : count;
  Costs *costs = memory_zeroed(query->metrics.count, sizeof *costs);
  for (size_t i = 0; i < query->metrics.count; i++)
    costs[i] = query_by_function(query, &query->metrics.items[i], (Grouping){modules, count + 1}, false);
  VECTOR_EACH(module, &profile->modules) {
    Row *row = report_add_row(report, costs, (size_t)(module - profile->modules.items));
    if (!row) continue;
    row_set_text(row, MODULE_NAME, module->name);
    row_set_text(row, MODULE_PATH, module->path);
    row_set_text(row, BUILD_ID, module->build_id);
  }
  report_free_costs(report, costs);
  free(modules);
}

const View module_view = {.name = "module", VIEW_COLUMNS(module_columns), .add_costs = add_modules};
