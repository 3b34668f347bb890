// census diff: what changed between two runs.
#include "compare/diff/diff.h"

#include "cli/command.h"
#include "cli/compared.h"
#include "compare/gate/amount.h"

typedef struct {
  unsigned by;
  bool inlined;
  const char *min_change, *store;
  ViewOptions view;
} Settings;

static const Option options[] = {
    {"by", 0, OPTION_CHOICE, offsetof(Settings, by), "VIEW", "what a row is", .choices = diff_view_name},
    METRIC_OPTION(Settings, view),
    OWN_CODE_OPTION(Settings, view),
    {"inlined", 0, OPTION_FLAG, offsetof(Settings, inlined),
     .help = "by function or line: count inlined code under its own function"},
    {"min-change", 0, OPTION_TEXT, offsetof(Settings, min_change), .value = "AMOUNT",
     .help = "leave out smaller changes: a number, or a percentage of the old run's total"},
    {0},
};

static bool read_sides(const Settings *settings, const Words *operands, Compared *old, Compared *new, Error *err) {
  const char *input = settings->view.input;
  if (input && operands->count == 2) return error_set(err, "-i names the new run, so give only OLD");
  const char *new_name = operands->count == 2 ? operands->items[1] : input ? input : DEFAULT_PROFILE;
  char *previous = memory_format("%s.old", new_name);
  bool done = compared_read(new, new_name, settings->store, NULL, err) &&
              compared_read(old, operands->count ? operands->items[0] : previous, settings->store, new, err);
  free(previous);
  return done;
}

static bool show(const Settings *settings, Amount least, Compared *old, Compared *new, Error *err) {
  Filter filter = view_filter(&settings->view);
  bool is_by_path = strcmp(diff_view_name(settings->by), "path") == 0;
  if ((filter.inlined = settings->inlined) && (filter.own_code || is_by_path))
    return error_set(err, "--inlined does not go with %s", filter.own_code ? "--own-code" : "--by path");
  filter.with_inlined = !filter.own_code && (filter.inlined || filter.focus_count || filter.ignore_count);
  Table table = diff_table_new();
  Comparison comparison = {0};
  CostNames names = {0};
  bool done = cost_names_parse(filter.metrics, &names, &table.arena, err) &&
              compared_add_up(old, &filter, &(SizeOptions){0}, false, err) &&
              compared_add_up(new, &filter, &(SizeOptions){0}, false, err) &&
              compared_pair(old, new, &filter, &comparison, &table, err);
  if (done && filter.own_code && (settings->by == DIFF_BY_LINE || !old->costs->profile || !new->costs->profile))
    done = error_set(err, "--own-code needs two profiles, and another view than --by line");
  if (done && settings->by != DIFF_BY_BENCHMARK && (old->costs->has_only_laps || new->costs->has_only_laps))
    done = error_set(err, "a baseline knows only one lap of what --benchmark chooses; use --by benchmark");
  if (done && is_by_path && (old->costs->has_apart || new->costs->has_apart))
    table_note(&table, "these paths have no inlined frames, so the patterns miss inlined code; see --by function");
  if (done && !names.count) VECTOR_PUSH(&names, comparison_usual_name(&comparison));
  DiffOptions wanted = {settings->by, names.items, names.count, least, print_row_limit(&settings->view.print)};
  if ((done = done && diff_fill(&comparison, &wanted, &table, err))) {
    Total totals[VIEW_MAX_TOTALS];
    Envelope envelope = compared_envelope(new, totals);
    done = print_table(&table, &envelope, &settings->view.print, err);
  }
  VECTOR_FREE(&names);
  comparison_free(&comparison);
  table_free(&table);
  return done;
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  Amount least = {0};
  Compared old = {0}, new = {0};
  bool done =
      (!settings->min_change || amount_parse(settings->min_change, &least, err) || error_prefix(err, "--min-change")) &&
      read_sides(settings, operands, &old, &new, err) && show(settings, least, &old, &new, err);
  compared_free(&old);
  compared_free(&new);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command diff_command = {
    .name = "diff",
    .summary = "show what changed between two runs",
    .operands = "[OLD [NEW]]",
    .description =
        "Shows everything whose cost differs, the largest change first. Functions and lines are matched across "
        "rebuilds. NEW is " DEFAULT_PROFILE
        " by default, and OLD the profile that it replaced. Either may be a "
        "profile, a text baseline, or @REVISION for one in the store.",
    .examples = (const Example[]){{"diff", "the last two runs, by function"},
                                  {"diff old.data new.data --by line", "the source lines that changed"},
                                  {"diff --metric inclusive,syscalls", "two costs side by side"},
                                  {"diff @main --min-change 0.1%", "the last run against the one stored for main"},
                                  {0}},
    .groups = (const OptionGroup[]){{"View", options, 0},
                                    {NULL, store_options, offsetof(Settings, store)},
                                    VIEW_OPTION_GROUPS(Settings, view),
                                    {0}},
    .settings_size = sizeof(Settings),
    .max_operands = 2,
    .run = run,
};
