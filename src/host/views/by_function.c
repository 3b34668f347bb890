// The views by function and by module.
#include <string.h>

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
    [REP_ITERATIONS] = {.key = "rep_iterations", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [LABEL] = LABEL_COLUMN,
    [TIME_SPREAD] = TIME_SPREAD_COLUMNS(COLUMN_DETAIL),
};

// The caller frees the result.
static uint64_t *rep_iterations_by_function(const Profile *profile, const Selection *selection) {
  uint64_t *iterations = memory_zeroed(profile->functions.count, sizeof *iterations);
  uint64_t *counts = selection_tally_counts(profile, selection);
  for (size_t i = 0; i < profile->tallies.count; i++) {
    const ProfileTally *tally = &profile->tallies.items[i];
    if (tally->kind == TALLY_REP_ITERATIONS && tally->block != PROFILE_NONE)
      iterations[profile->blocks.items[tally->block].function] += counts[i];
  }
  free(counts);
  return iterations;
}

void view_describe_names(Row *row, const ProfileNames *names, const char *module) {
  row_set_text(row, FUNCTION_NAME, names->name);
  row_set_text(row, FULL_NAME, names->full_name);
  row_set_text(row, SYMBOL, names->symbol);
  row_set_text(row, FUNCTION_MODULE, module);
}

void view_describe_function(Row *row, const Profile *profile, uint32_t index, const PathCost *costs) {
  const ProfileFunction *function = &profile->functions.items[index];
  view_describe_names(row, &function->names, profile->modules.items[function->module].name);
  view_set_position(row, SOURCE_FILE, profile, function->file, function->line);
  row_set_number(row, ADDRESS, function->address);
  row_set_text(row, LABEL, function->label);
  if (!costs) return;
  row_set_number(row, INCLUSIVE, costs[index].inclusive);
  row_set_number(row, CALLS, costs[index].calls);
}

static void add_functions(const Profile *profile, const Selection *selection, const ReportOptions *options,
                          Table *table) {
  PathCost *costs = selection_function_costs(profile, selection);
  const char *sort = options->limit.sort;
  if (!costs && sort && (strcmp(sort, "inclusive") == 0 || strcmp(sort, "calls") == 0))
    table_note(table, "--sort %s needs call paths; record again without --flat", sort);
  if (!profile->timers.count && sort && strstr(sort, "_ns"))
    table_note(table, "--sort %s needs times; record again with --time", sort);
  uint64_t *instructions = selection_function_instructions(profile, selection);
  uint64_t *iterations = rep_iterations_by_function(profile, selection);
  TimeSums times = times_sum(profile, selection, TIMER_FUNCTION);
  for (size_t i = 0; i < profile->functions.count; i++) {
    if (!instructions[i] || (selection->metric && costs && !costs[i].inclusive)) continue;
    Row *row = view_add_row(table, selection->metric && costs ? costs[i].instructions : instructions[i]);
    view_describe_function(row, profile, (uint32_t)i, costs);
    row_set_number(row, REP_ITERATIONS, iterations[i]);
    const TimeSum *time = times_find(&times, (uint32_t)i, profile->functions.items[i].address);
    times_set_totals(row, TIMES, time);
    times_set_spread(row, TIME_SPREAD, time);
  }
  times_free_sums(&times);
  free(costs);
  free(iterations);
  free(instructions);
}

const View function_view = {
    .name = "function", VIEW_COLUMNS(function_columns), .needs = NEEDS_PATHS_IF_SCOPED, .add_rows = add_functions};

enum { MODULE_NAME = 1, MODULE_PATH, BUILD_ID };
static const Column module_columns[] = {
    INSTRUCTIONS_COLUMN,
    [MODULE_NAME] = {.key = "name", .type = COLUMN_TEXT},
    [MODULE_PATH] = {.key = "path", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [BUILD_ID] = {.key = "build_id", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

static void add_modules(const Profile *profile, const Selection *selection, const ReportOptions *options,
                        Table *table) {
  (void)options;
  uint64_t *by_function = selection_function_instructions(profile, selection);
  uint64_t *instructions = memory_zeroed(profile->modules.count, sizeof *instructions);
  for (size_t i = 0; i < profile->functions.count; i++)
    instructions[profile->functions.items[i].module] += by_function[i];
  for (size_t i = 0; i < profile->modules.count; i++) {
    if (!instructions[i]) continue;
    const ProfileModule *module = &profile->modules.items[i];
    Row *row = view_add_row(table, instructions[i]);
    row_set_text(row, MODULE_NAME, module->name);
    row_set_text(row, MODULE_PATH, module->path);
    row_set_text(row, BUILD_ID, module->build_id);
  }
  free(instructions);
  free(by_function);
}

const View module_view = {.name = "module", VIEW_COLUMNS(module_columns), .add_rows = add_modules};
