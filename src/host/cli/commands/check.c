// census check: fails when a run breaks a limit.
#include "cli/command.h"
#include "cli/compared.h"
#include "cli/format/verdict_page.h"
#include "compare/diff/soundness.h"
#include "compare/pace/pace.h"

typedef struct {
  Words limits[LEVEL_COUNT];
  Words configs, min_changes, removed;
  const char *exit_status, *store;
  bool fixed_work;
  SizeOptions sizes;
  ViewOptions view;
} Settings;

static const Option options[] = {
    {"limit", 0, OPTION_WORDS, offsetof(Settings, limits[LEVEL_RUN]), .value = "METRIC=LIMIT",
     .help = "a limit on the whole run"},
    {"module-limit", 0, OPTION_WORDS, offsetof(Settings, limits[LEVEL_MODULE]), .value = "[PATTERN:]METRIC=LIMIT",
     .help = "on each module, or on each that matches"},
    {"region-limit", 0, OPTION_WORDS, offsetof(Settings, limits[LEVEL_REGION]), .value = "[PATTERN:]METRIC=LIMIT",
     .help = "on each region, or on each that matches"},
    {"benchmark-limit", 0, OPTION_WORDS, offsetof(Settings, limits[LEVEL_BENCHMARK]), .value = "[PATTERN:]METRIC=LIMIT",
     .help = "on one lap of each benchmark, or of each that matches"},
    {"function-limit", 0, OPTION_WORDS, offsetof(Settings, limits[LEVEL_FUNCTION]), .value = "[PATTERN:]METRIC=LIMIT",
     .help = "on each function, or on each that matches"},
    {"min-change", 0, OPTION_WORDS, offsetof(Settings, min_changes), .value = "[METRIC=]AMOUNT",
     .help = "a smaller change breaks no relative limit: a number, or a percentage of the old run's total"},
    {"allow-removed", 0, OPTION_WORDS, offsetof(Settings, removed), .value = "PATTERN",
     .help = "the new run may lack these benchmarks"},
    {"config", 0, OPTION_WORDS, offsetof(Settings, configs), .value = "FILE",
     .help = "a file of limits, with lines such as `function parse inclusive=1%`"},
    {"exit-status", 0, OPTION_TEXT, offsetof(Settings, exit_status), .value = "N",
     .help = "the status that the program must have had, or `any` (default: 0)"},
    {"metric", 0, OPTION_TEXT, offsetof(Settings, view.metric), .value = "LIST",
     .help = "also show these metrics, for the run and for what breaks a limit"},
    {0},
};

typedef struct {
  const Settings *settings;
  Limits limits;
  CostNames shown;
  Filter filter;
  Compared old, new;
  bool has_old;
  Comparison comparison;
  Verdict verdict;
} Check;

static bool read_limits(const Settings *settings, Limits *limits, Error *err) {
  VECTOR_EACH(path, &settings->configs) if (!limits_read_file(limits, *path, err)) return false;
  for (CostLevel level = 0; level < LEVEL_COUNT; level++) {
    VECTOR_EACH(text, &settings->limits[level]) if (!limits_add(limits, level, *text, err)) return false;
  }
  VECTOR_EACH(text, &settings->min_changes) if (!limits_set_least_change(limits, *text, err)) return false;
  VECTOR_EACH(pattern, &settings->removed) {
    if (!limits_allow_removed(limits, *pattern, err)) return error_prefix(err, "--allow-removed");
  }
  VECTOR_EACH(pattern, &settings->view.ignore) VECTOR_PUSH(&limits->ignore, *pattern);
  return !settings->exit_status || limits_set_exit_status(limits, settings->exit_status, err);
}

// Of three operands or more, the first is OLD unless it could be one more size of NEW.
static bool read_sides(Check *check, const Words *operands, Error *err) {
  const char *input = check->settings->view.input, *store = check->settings->store;
  if (input && operands->count > 1) return error_set(err, "-i names the new run, so give only OLD");
  check->has_old = input ? operands->count
                         : operands->count == 2 || (operands->count > 2 && !compared_is_profile(operands->items[0]));
  if ((input || !operands->count) && !compared_read(&check->new, input ? input : DEFAULT_PROFILE, store, NULL, err))
    return false;
  for (size_t i = check->has_old; i < operands->count; i++)
    if (!compared_read(&check->new, operands->items[i], store, NULL, err)) return false;
  if (!input && !check->has_old && !check->new.runs.count)
    return error_set(err, "%s is a baseline; name the new run after it, as in: census check %s " DEFAULT_PROFILE,
                     operands->items[0], operands->items[0]);
  return !check->has_old || compared_read(&check->old, operands->items[0], store, &check->new, err);
}

static bool pair_sides(Check *check, Error *err) {
  bool has_growth = false;
  VECTOR_EACH(limit, &check->limits.all) has_growth |= limit_is_on_growth(limit);
  check->filter.with_inlined = has_growth || check->filter.focus_count || check->filter.ignore_count;
  VECTOR_EACH(limit, &check->limits.all) check->filter.with_inlined |= limit->level == LEVEL_FUNCTION && limit->pattern;
  if (!compared_add_up(&check->old, &check->filter, &check->settings->sizes, has_growth, err) ||
      !compared_add_up(&check->new, &check->filter, &check->settings->sizes, has_growth, err))
    return false;
  if (!(check->has_old ? runs_are_comparable(check->old.costs, check->new.costs, err)
                       : ranks_are_alike(check->new.costs, err)))
    return error_prefix(err, "the runs are not comparable");
  if (!compared_pair(&check->old, &check->new, &check->filter, &check->comparison, &check->verdict.table, err))
    return false;
  for (size_t i = 0; i < check->filter.focus_count; i++) {
    bool *matches = comparison_match(&check->comparison, LEVEL_FUNCTION, check->filter.focus[i], err);
    if (!matches) return error_prefix(err, "--focus");
    free(matches);
  }
  return true;
}

static bool reject(Check *check, Error *why) {
  error_prefix(why, "the new run cannot pass");
  if (check->settings->view.print.json) table_note(&check->verdict.table, "%s", why->text);
  verdict_reject(&check->verdict, why->text);
  return true;
}

// Fails if there can be no verdict.
static bool judge(Check *check, Error *err) {
  Error why;
  if (!compared_is_sound(&check->old, check->limits.exit_status, err))
    return error_prefix(err, "the old run is not comparable");
  if (!compared_is_sound(&check->new, check->limits.exit_status, &why)) return reject(check, &why);
  if (!pair_sides(check, err)) return false;
  // With --benchmark, one side is empty if that benchmark is new or gone.
  bool has_only_laps = check->comparison.pairs[LEVEL_BENCHMARK].count;
  VECTOR_EACH(limit, &check->limits.all) has_only_laps &= limit->level == LEVEL_BENCHMARK;
  if (check->has_old && !has_only_laps && !costs_are_some(check->old.costs, err))
    return error_prefix(err, "the old run is not comparable");
  if (!has_only_laps && !costs_are_some(check->new.costs, &why)) return reject(check, &why);
  if (!check->limits.all.count)
    return error_set(
        err, "there is no limit to check; give one, as in --limit instructions=2%%, or list some in --config FILE");
  if (!check->settings->fixed_work &&
      !compared_is_fixed_work(check->has_old ? &check->old : NULL, &check->new, &check->filter, err))
    return false;
  if (!check->has_old && pace_is_in_doubt((Pace){.readings = check->new.costs->clock_readings}))
    table_note(&check->verdict.table,
               "the run read the clock where census cannot follow the time. If that chose its number of laps, a "
               "ceiling cannot see slower code; name an old run too, or add --fixed-work");
  return verdict_reach(&check->verdict, &check->comparison, &check->filter, &check->limits, &check->shown, err);
}

static Status conclude(Check *check, Error *err) {
  Total totals[VIEW_MAX_TOTALS];
  Envelope envelope = compared_envelope(&check->new, totals);
  if (!verdict_print(&check->verdict, &envelope, &check->settings->view.print, err)) return STATUS_ERROR;
  if (check->verdict.has_passed) return STATUS_OK;
  error_set(err, "%s", check->verdict.summary);
  return STATUS_GATE_FAILED;
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  Check check = {settings, .filter = view_filter(&settings->view), .verdict = verdict_new()};
  bool is_read = read_limits(settings, &check.limits, err) &&
                 cost_names_parse(check.filter.metrics, &check.shown, &check.limits.arena, err) &&
                 read_sides(&check, operands, err);
  check.filter.ignore = check.limits.ignore.items;
  check.filter.ignore_count = check.limits.ignore.count;
  Status status = is_read && judge(&check, err) ? conclude(&check, err) : STATUS_ERROR;
  if (status == STATUS_ERROR && settings->view.print.markdown) verdict_print_none(err);
  verdict_free(&check.verdict);
  comparison_free(&check.comparison);
  compared_free(&check.old);
  compared_free(&check.new);
  VECTOR_FREE(&check.shown);
  limits_free(&check.limits);
  return status;
}

const Command check_command = {
    .name = "check",
    .summary = "fail if a run breaks a limit",
    .operands = "[OLD] NEW",
    .description =
        "Exits 0 if every limit holds, 1 if one is broken or the new run crashed, is incomplete or is empty, and 2 if "
        "there can be no verdict, as when the runs are not comparable or a limit matches nothing. A LIMIT is a rise "
        "over OLD (2% or +500), a fall (-50%) or a ceiling (30M, 64MiB). A METRIC is any that "
        "`report --by metric` lists; with what a function calls, inclusive, inclusive_calls and so on; or "
        "growth, whose LIMIT is a model or `same`. OLD and NEW may each be a profile, a text baseline, @REVISION for "
        "a stored profile, or a folder of profiles of different sizes.",
    .examples =
        (const Example[]){
            {"check old.data new.data --limit instructions=2%", "the whole run may grow by 2%"},
            {"check old.data new.data --function-limit instructions=5% --min-change 0.1%",
             "no function by 5%, unless that is little"},
            {"check new.data --function-limit render:inclusive_allocations=0", "a ceiling needs no old run"},
            {"check old.data new.data --benchmark-limit instructions=1%", "no benchmark of `census bench` by 1%"},
            {"check perf.baseline new.data --config perf.limits --markdown", "for a pull request"},
            {"check old/ new/ --function-limit growth=same", "no function's growth model gets worse"},
            {0}},
    .groups = (const OptionGroup[]){{"Limits", options, 0},
                                    {"Runs", store_options, offsetof(Settings, store)},
                                    {NULL, fixed_work_options, offsetof(Settings, fixed_work)},
                                    {NULL, size_options, offsetof(Settings, sizes)},
                                    VIEW_OPTION_GROUPS(Settings, view),
                                    {0}},
    .settings_size = sizeof(Settings),
    .max_operands = SIZE_MAX,
    .run = run,
};
