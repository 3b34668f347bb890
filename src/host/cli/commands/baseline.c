// census baseline: a run's costs as a small text file.
#include "compare/gate/baseline.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/compared.h"
#include "cli/format/output.h"
#include "cli/message.h"
#include "cli/result_file.h"
#include "compare/diff/soundness.h"
#include "compare/gate/limits.h"
#include "launch/destination.h"

typedef struct {
  const char *input, *output, *exit_status, *store;
  unsigned detail;
  bool force;
  bool fixed_work;
  SizeOptions sizes;
  Filter filter;
} Settings;

static const Option options[] = {
    {"input", 'i', OPTION_TEXT, offsetof(Settings, input), .value = "FILE",
     .help = "the profile to read (default: " DEFAULT_PROFILE ")"},
    {"output", 'o', OPTION_TEXT, offsetof(Settings, output), .value = "FILE",
     .help = "where to write it (default: standard output)"},
    {"force", 0, OPTION_FLAG, offsetof(Settings, force), .help = "replace a file that is not a baseline"},
    {"detail", 0, OPTION_CHOICE, offsetof(Settings, detail), "LEVEL", "the smallest thing that it lists",
     .choices = baseline_detail_name},
    {"metric", 0, OPTION_TEXT, offsetof(Settings, filter.metrics), .value = "LIST",
     .help = "only instructions and these metrics (default: all that were recorded, but for time)"},
    {"exit-status", 0, OPTION_TEXT, offsetof(Settings, exit_status), .value = "N",
     .help = "the status that the program must have had, or `any` (default: 0)"},
    {"weights", 0, OPTION_TEXT, offsetof(Settings, filter.weights), .value = "FILE",
     .help = "weigh cycles again, by a file as for `record --weights`"},
    {"thread", 0, OPTION_TEXT, offsetof(Settings, filter.thread), .value = "NAME", .help = "only this thread"},
    {"process", 0, OPTION_TEXT, offsetof(Settings, filter.process), .value = "NAME", .help = "only this process"},
    {"rank", 0, OPTION_TEXT, offsetof(Settings, filter.rank), .value = "LIST", .help = "only these ranks"},
    {"region", 0, OPTION_TEXT, offsetof(Settings, filter.region), .value = "NAME", .help = "only this region"},
    {"benchmark", 0, OPTION_TEXT, offsetof(Settings, filter.benchmark), .value = "NAME", .help = "only this benchmark"},
    {0},
};

static bool read_runs(const Settings *settings, const Words *operands, Compared *runs, Error *err) {
  Limits limits = {0};
  if (settings->exit_status && !limits_set_exit_status(&limits, settings->exit_status, err)) return false;
  const char *input = settings->input || operands->count ? settings->input : DEFAULT_PROFILE;
  if (input && !compared_read(runs, input, settings->store, NULL, err)) return false;
  VECTOR_EACH(name, operands) if (!compared_read(runs, *name, settings->store, NULL, err)) return false;
  return compared_is_sound(runs, limits.exit_status, err) || error_prefix(err, "a broken run cannot be a baseline");
}

// Kept calls that are too few to be fitted leave a baseline without models, unless one was asked for.
static bool add_up(const Settings *settings, Compared *runs, Error *err) {
  const SizeOptions *sizes = &settings->sizes;
  Error cause;
  Filter filter = settings->filter;
  filter.with_inlined = settings->detail <= DETAIL_FUNCTION;
  if (!compared_add_up(runs, &filter, sizes, true, &cause)) {
    if (runs->costs == &runs->plain || runs->runs.count > 1 || sizes->argument || sizes->param)
      return error_set(err, "%s", cause.text);
    if (!compared_add_up(runs, &filter, sizes, false, err)) return false;
  }
  VECTOR_EACH(benchmark, &runs->costs->items[LEVEL_BENCHMARK]) {
    if (benchmark->failure)
      return error_set(err, "a broken run cannot be a baseline: the benchmark %s failed: %s", benchmark->name,
                       benchmark->failure);
  }
  return (costs_are_some(runs->costs, err) && ranks_are_alike(runs->costs, err)) ||
         error_prefix(err, "this cannot be a baseline");
}

static bool spares_others(const char *name, Error *err) {
  return result_file_is_baseline(name) ||
         (result_file_spares_work(name, err) && error_set(err, "%s is not a census baseline", name));
}

static bool save(const Settings *settings, const Compared *runs, Error *err) {
  const char *input = runs->runs.count ? runs->runs.items->name : "";
  VECTOR_EACH(run, &runs->runs) destination_keep_private(run->name);
  ResultFile file;
  if (!result_file_open(&file, settings->output, input, settings->force ? NULL : spares_others, err)) return false;
  char *folder = get_current_dir_name();
  Output out = output_open(file.stream);
  bool done =
      baseline_write(runs->costs, settings->filter.metrics, settings->detail, folder ? folder : "", &out.text, err);
  output_close(&out);
  free(folder);
  return result_file_close(&file, done, err);
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  Compared runs = {0};
  bool done = read_runs(settings, operands, &runs, err) && add_up(settings, &runs, err) &&
              (settings->fixed_work || compared_is_fixed_work(NULL, &runs, &settings->filter, err)) &&
              save(settings, &runs, err);
  if (done && runs.note.text[0]) message_warn(runs.note.text);
  compared_free(&runs);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command baseline_command = {
    .name = "baseline",
    .summary = "write a run's costs as a text file, for check and diff",
    .operands = "[FILE ...]",
    .description =
        "Writes the costs of a profile, " DEFAULT_PROFILE
        " by default, as a small text file that can be checked in and "
        "given to `check` and `diff` as OLD. From profiles of several sizes it keeps the largest, with each function's "
        "growth model. It refuses a run that crashed, is incomplete or is empty.",
    .examples = (const Example[]){{"baseline -o perf.baseline", "from the last run"},
                                  {"baseline --detail run -o perf.baseline", "only the totals"},
                                  {"baseline n*.data -o growth.baseline", "with growth models"},
                                  {0}},
    .groups = (const OptionGroup[]){{"Baseline", options, 0},
                                    {NULL, store_options, offsetof(Settings, store)},
                                    {NULL, fixed_work_options, offsetof(Settings, fixed_work)},
                                    {"Sizes", size_options, offsetof(Settings, sizes)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .max_operands = SIZE_MAX,
    .run = run,
};
