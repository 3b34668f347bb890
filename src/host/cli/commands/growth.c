// census growth: how each function's cost grows with a size.
#include "cli/command.h"
#include "cli/compared.h"
#include "cli/progress.h"

typedef struct {
  const char *store;
  SizeOptions sizes;
  ViewOptions view;
} Settings;

static const Option options[] = {
    {"metric", 0, OPTION_TEXT, offsetof(Settings, view.metric), .value = "LIST",
     .help = "what is fitted, as for diff (default: inclusive, or instructions after `record --flat`)"},
    {0},
};

static bool read_runs(const Settings *settings, const Words *operands, Compared *runs, Error *err) {
  const char *input = settings->view.input || operands->count ? settings->view.input : DEFAULT_PROFILE;
  if (input && !compared_read(runs, input, settings->store, NULL, err)) return false;
  VECTOR_EACH(name, operands) if (!compared_read(runs, *name, settings->store, NULL, err)) return false;
  return runs->runs.count || error_set(err, "growth needs profiles, not a baseline");
}

static bool show(const Settings *settings, Compared *runs, Error *err) {
  progress_begin("fitting models");
  Growth *growth = &runs->growth;
  *growth = growth_new((GrowthOptions){settings->sizes.param, settings->sizes.argument, view_filter(&settings->view)});
  VECTOR_EACH(run, &runs->runs) growth_add(growth, run->profile, run->name);
  if (!growth_finish(growth, err)) return false;
  Total totals[VIEW_MAX_TOTALS];
  Envelope envelope = view_envelope(growth->costs.profile, totals);
  return print_table(&growth->table, &envelope, &settings->view.print, err);
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  Compared runs = {0};
  bool done = read_runs(settings, operands, &runs, err) && show(settings, &runs, err);
  compared_free(&runs);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command growth_command = {
    .name = "growth",
    .summary = "name how each function's cost grows with a size",
    .operands = "[FILE ...]",
    .description =
        "Fits each function's cost against a size, and names the model: 1, log n, n, n log n, n^2, n^3, n^b or 2^n. "
        "The sizes are the values of `record --param` in several profiles, or the arguments of the calls that "
        "`record --args` kept in one. It needs 4 different sizes. A folder stands for its *.data files.",
    .examples = (const Example[]){{"growth n*.data", "after `record --param n=1000 -o n1000.data`, and so on"},
                                  {"growth runs/ --metric peak_bytes", "how memory grows, after `record --heap`"},
                                  {"growth --argument count", "the calls of the last `record --args`, against count"},
                                  {0}},
    .groups = (const OptionGroup[]){{"Sizes", size_options, offsetof(Settings, sizes)},
                                    {"View", options, 0},
                                    {NULL, store_options, offsetof(Settings, store)},
                                    VIEW_OPTION_GROUPS(Settings, view),
                                    {0}},
    .settings_size = sizeof(Settings),
    .max_operands = SIZE_MAX,
    .run = run,
};
