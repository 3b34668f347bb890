// The views by function and by module.

#include "profile/twins.h"
#include "query/inlined/inclusive.h"
#include "query/inlined/parts.h"
#include "query/inlined/sources.h"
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
    SHARED_WITH_COLUMN,
    {.key = "inlined", .type = COLUMN_FLAG},
};
enum { INLINED = COUNT_OF(function_columns) - 1, SHARED_WITH = INLINED - 1 };  // the former only with --inlined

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

void view_describe_function(Row *row, Report *report, uint32_t index, const uint64_t *calls) {
  const Profile *profile = report->profile;
  const ProfileFunction *function = &profile->functions.items[index];
  view_describe_names(row, &function->names, profile->modules.items[function->module].name);
  row_set_position(row, SOURCE_FILE, profile, function->file, function->line);
  row_set_number(row, ADDRESS, function->address);
  row_set_text(row, LABEL, function->label);
  row_set_text(row, SHARED_WITH, twins_other_names(profile, index, &report->table->arena));
  if (calls) row_set_number(row, CALLS, calls[index]);
}

static void add_functions(Report *report) {
  const Profile *profile = report->profile;
  const char *sort = report->options->limit.sort;
  int sorted = sort ? table_find_column(report->table, sort) : -1;
  if (!profile_has_paths(profile) && (sorted == INCLUSIVE || sorted == CALLS))
    table_note(report->table, "--sort %s needs call paths; record again without --flat", sort);
  if (!profile->timers.count &&
      (sorted == TIMES || sorted == TIMES + 1 || (sorted >= TIME_SPREAD && sorted < SHARED_WITH)))
    table_note(report->table, "--sort %s needs times; record again with --time", sort);
  Costs *costs = report_by_function(report, true);
  uint64_t *calls = view_function_column(report, calls_metric);
  const Selection *selection = &report->query.selection;
  uint64_t *iterations =
      profile_counts_instructions(profile)
          ? query_by_chosen_function(&report->query, metric_known(function_columns[REP_ITERATIONS].key),
                                     (Grouping){.count = profile->functions.count})
          : NULL;
  TimeSums times = times_sum(profile, &report->query.selection, TIMER_FUNCTION);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    bool is_chosen = selection->functions[i];
    for (size_t j = 0; selection_splits(selection, i) && j < report->query.metrics.count; j++)
      is_chosen |= costs[j].own[i] != 0;
    Row *row = is_chosen ? report_add_row(report, costs, i) : NULL;
    if (!row) continue;
    if (!selection->functions[i])
      table_note(
          report->table,
          "a function that holds inlined code has only the chosen part as its own cost; --inlined names that code");
    view_describe_function(row, report, i, calls);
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
                            .columns = function_columns,
                            .column_count = INLINED,
                            .has_inclusive = true,
                            .add_costs = add_functions,
                            .with_own_code = &own_function_view};

// What there is of a source function in the chosen code.
typedef struct {
  uint64_t calls;
  bool is_called, is_inlined;
} Presence;

static Presence *find_presence(Report *report, const SourceFunctions *sources) {
  const Profile *profile = report->profile;
  const Selection *selection = &report->query.selection;
  Presence *all = memory_zeroed(sources->count, sizeof *all);
  uint64_t *calls = view_function_column(report, calls_metric);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    if (calls) all[sources->firsts[i]].calls += calls[i];
    all[sources->firsts[i]].is_called |= selection->functions[i];
  }
  for (size_t i = profile->functions.count; i < sources->count; i++)
    all[sources->firsts[i]].is_inlined |=
        sources->holders[i] != PROFILE_NONE &&
        selection_has_call(selection, sources->holders[i], (uint32_t)(i - profile->functions.count));
  free(calls);
  return all;
}

// Sets `estimated`, for each source function, to a metric whose inclusive figure is an estimate.
static Costs *sum_sources(Report *report, const SourceFunctions *sources, const Metric **estimated) {
  Query *query = &report->query;
  Costs *costs = memory_zeroed(query->metrics.count, sizeof *costs);
  for (size_t i = 0; i < query->metrics.count; i++) {
    const Metric *metric = &query->metrics.items[i];
    Grouping grouping = {sources->firsts, sources->count};
    Costs called = query_by_function(query, metric, grouping, i < query->shown);
    SourceCosts sums = inlined_source_costs(query, metric, grouping, NULL, called.inclusive);
    query_costs_free(&called);
    for (size_t source = 0; sums.is_estimate && source < sources->count; source++)
      if (sums.is_estimate[source]) estimated[source] = metric;
    costs[i] = (Costs){sums.own, sums.inclusive};
    sums.own = sums.inclusive = NULL;
    source_costs_free(&sums);
  }
  return costs;
}

// An inlined function that only leads to others has a row too.
static void add_source_functions(Report *report) {
  const Profile *profile = report->profile;
  SourceFunctions sources = source_functions_find(query_copies(&report->query));
  const Metric **estimated = memory_zeroed(sources.count, sizeof(Metric *));
  Costs *costs = sum_sources(report, &sources, estimated);
  Presence *presence = find_presence(report, &sources);
  for (uint32_t i = 0; i < sources.count; i++) {
    Row *row = presence[i].is_called || presence[i].is_inlined ? report_add_row(report, costs, i) : NULL;
    if (!row && presence[i].is_inlined && costs->inclusive && costs->inclusive[i])
      cost_columns_set_all(&report->columns, row = table_add_row(report->table), costs, i);
    if (!row) continue;
    if (i < profile->functions.count)
      view_describe_function(row, report, i, NULL);
    else
      row_set_position(row, SOURCE_FILE, profile, sources.files[i], 0);
    ProfileNames names = source_function_names(profile, i, &report->table->arena);
    view_describe_names(row, &names, profile->modules.items[profile->functions.items[sources.holders[i]].module].name);
    if (profile_has_paths(profile) && (presence[i].calls || !presence[i].is_inlined))
      row_set_number(row, CALLS, presence[i].calls);
    if (presence[i].is_inlined) row_set_number(row, INLINED, true);
    if (estimated[i]) inlined_note_sharing(&report->query, estimated[i], row);
  }
  free(estimated);
  free(presence);
  report_free_costs(report, costs);
  source_functions_free(&sources);
}

const View source_function_view = {
    .name = "function", VIEW_COLUMNS(function_columns), .has_inclusive = true, .add_costs = add_source_functions};

enum { MODULE_NAME = 1, MODULE_PATH, BUILD_ID };
static const Column module_columns[] = {
    INSTRUCTIONS_COLUMN,
    [MODULE_NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE_PATH] = {.key = "path", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [BUILD_ID] = {.key = "build_id", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

static void add_modules(Report *report) {
  const Profile *profile = report->profile;
  Query *query = &report->query;
  uint32_t *modules = memory_zeroed(profile->functions.count, sizeof *modules),
           count = (uint32_t)profile->modules.count;
  for (size_t i = 0; i < profile->functions.count; i++) modules[i] = profile->functions.items[i].module;
  Costs *costs = memory_zeroed(query->metrics.count, sizeof *costs);
  for (size_t i = 0; i < query->metrics.count; i++)
    costs[i].own = query_by_chosen_function(query, &query->metrics.items[i], (Grouping){modules, count});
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
