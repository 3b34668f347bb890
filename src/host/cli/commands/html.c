// census html: a profile as one page that needs no server.
#include "html/html.h"

#include <string.h>

#include "cli/command.h"
#include "cli/compared.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/result_file.h"
#include "cli/sources.h"
#include "import/names/reopen.h"
#include "launch/destination.h"
#include "query/benchmarks.h"

#define DEFAULT_PAGE "census.html"

typedef struct {
  const char *output, *base, *store;
  unsigned opening_view;
  bool without_source, force, quiet;
  SizeOptions sizes;
  SourceOptions sources;
  ViewOptions view;
} Settings;

static const char *opening_choice(unsigned index) { return index ? html_view_name(index - 1) : "auto"; }

static const Option options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(Settings, output), .value = "FILE",
     .help = "where to write (default: " DEFAULT_PAGE ")"},
    {"force", 0, OPTION_FLAG, offsetof(Settings, force),
     .help = "replace even a profile, a baseline, a program or a source file"},
    {"view", 0, OPTION_CHOICE, offsetof(Settings, opening_view), "NAME", "the view that the page opens on",
     .choices = opening_choice},
    {"base", 0, OPTION_TEXT, offsetof(Settings, base), .value = "OLD",
     .help = "also draw what changed since this profile, baseline or @REVISION"},
    {"no-source", 0, OPTION_FLAG, offsetof(Settings, without_source), .help = "leave out the text of source files"},
    {"quiet", 'q', OPTION_FLAG, offsetof(Settings, quiet), .help = "do not say where the page is"},
    METRIC_OPTION(Settings, view),
    OWN_CODE_OPTION(Settings, view),
    {0},
};

// Gives lines to the modules that were recorded without them, if --debug-dir has their debug data.
static bool add_lines(Profile *profile, const BinaryOptions *binaries, Error *err) {
  if (!binaries->debug_dir_count) return true;
  SymbolizeModule *modules = memory_zeroed(profile->modules.count, sizeof *modules);
  for (uint32_t i = 0; i < profile->modules.count; i++)
    modules[i].is_wanted = profile->modules.items[i].kind == MODULE_FILE && !symbolize_has_lines(profile, i);
  bool done = symbolize(profile, modules, binaries, err);
  free(modules);
  return done;
}

// Probes record no blocks, so the code that they timed has to come from the binaries.
static void add_probed_code(Profile *profile, const BinaryOptions *binaries, Table *notes) {
  bool *is_timed = memory_zeroed(profile->functions.count, sizeof *is_timed);
  VECTOR_EACH(timer, &profile->timers) is_timed[timer->function] = true;
  Error cause;
  if (!reopen_add_code(profile, is_timed, binaries, &cause))
    table_note(notes, "some code is not shown: %s", cause.text);
  free(is_timed);
}

static bool add_from_binaries(Profile *profile, const SourceOptions *sources, Table *notes, Error *err) {
  BinaryOptions binaries;
  if (!sources_binary_options(&sources->debug_dirs, &binaries, err) || !add_lines(profile, &binaries, err))
    return false;
  if (profile_is_probed(profile)) add_probed_code(profile, &binaries, notes);
  return true;
}

// What a page is made from.
typedef struct {
  const Settings *settings;
  Compared runs, base;
  const Profile *profile;  // of those runs, the one that the page is about
  Comparison comparison;
  Error growth_trouble;
  HtmlOptions options;
  Table notes;
} Job;

static bool read_runs(Job *job, const Words *operands, const char *output, Error *err) {
  const Settings *settings = job->settings;
  const char *input = settings->view.input || operands->count ? settings->view.input : DEFAULT_PROFILE;
  if (input && !compared_read(&job->runs, input, settings->store, NULL, err)) return false;
  VECTOR_EACH(name, operands) if (!compared_read(&job->runs, *name, settings->store, NULL, err)) return false;
  if (!job->runs.runs.count) return error_set(err, "a page needs a profile; a baseline can only be its --base");
  if (settings->base && !compared_read(&job->base, settings->base, settings->store, &job->runs, err)) return false;
  VECTOR_EACH(run, &job->base.runs) if (!result_file_spares(output, run->name, err)) return false;
  VECTOR_EACH(run, &job->runs.runs) {
    if (!result_file_spares(output, run->name, err) ||
        !add_from_binaries((Profile *)run->profile, &settings->sources, &job->notes, err))
      return false;
  }
  job->profile = job->runs.runs.items->profile;
  const char *fitting_view = job->runs.runs.count > 1 && !settings->base ? "growth"
                             : profile_has_benchmarks(job->profile)      ? "benchmarks"
                             : settings->base                            ? "diff"
                                                                         : "overview";
  job->options.view = settings->opening_view ? opening_choice(settings->opening_view) : fitting_view;
  return true;
}

// A failure is an error only if growth was asked for; otherwise the view explains it.
static bool fit_growth(Job *job, Error *err) {
  SizeOptions sizes = job->settings->sizes;
  bool is_asked_for = job->runs.runs.count > 1 || sizes.param || sizes.argument;
  if (!is_asked_for && !growth_has_arguments(job->profile)) return true;
  Growth *growth = &job->runs.growth;
  *growth = growth_new((GrowthOptions){sizes.param, sizes.argument, job->options.filter});
  growth->options.filter.metrics = NULL;
  VECTOR_EACH(run, &job->runs.runs) growth_add(growth, run->profile, run->name);
  if (!growth_finish(growth, is_asked_for ? err : &job->growth_trouble)) {
    job->options.growth_trouble = job->growth_trouble.text;
    return !is_asked_for;
  }
  job->options.growth = growth;
  job->profile = growth->costs.profile;
  return true;
}

static bool compare_with_base(Job *job, Error *err) {
  if (!job->settings->base) return true;
  const Filter *filter = &job->options.filter;
  job->runs.costs = &job->runs.plain;
  job->options.comparison = &job->comparison;
  return compared_add_up(&job->base, filter, &job->settings->sizes, false, err) &&
         costs_make(job->profile, filter, job->runs.costs, err) &&
         compared_pair(&job->base, &job->runs, filter, &job->comparison, &job->notes, err);
}

static bool write_page(Job *job, const char *name, Error *err) {
  ResultFile file;
  progress_begin("writing the page");
  ResultGuard *guard = job->settings->force ? NULL : result_file_spares_work;
  VECTOR_EACH(input, &job->runs.runs) destination_keep_private(input->name);
  VECTOR_EACH(input, &job->base.runs) destination_keep_private(input->name);
  if (!result_file_open(&file, name, job->settings->base ? job->settings->base : "", guard, err)) return false;
  sources_note_rebuilt(job->profile, &job->notes);
  if (!result_file_close(&file, html_write(job->profile, &job->options, file.stream, &job->notes, err), err))
    return false;
  progress_end();
  VECTOR_EACH(warning, &job->profile->warnings) message_warn(*warning);
  VECTOR_EACH(note, &job->notes.notes) message_warn(*note);
  if (!job->settings->quiet && strcmp(name, "-") != 0) message_print("wrote %s; open it in a browser", name);
  return true;
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  Job job = {settings, .options = {.filter = view_filter(&settings->view),
                                   .source_map = sources_map(&settings->sources),
                                   .without_source = settings->without_source}};
  char *name = destination_expand(settings->output ? settings->output : DEFAULT_PAGE, err);
  bool done = name && read_runs(&job, operands, name, err) && fit_growth(&job, err) && compare_with_base(&job, err) &&
              write_page(&job, name, err);
  free(name);
  table_free(&job.notes);
  comparison_free(&job.comparison);
  compared_free(&job.base);
  compared_free(&job.runs);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command html_command = {
    .name = "html",
    .summary = "write one offline page to explore the profile",
    .operands = "[FILE ...]",
    .max_operands = SIZE_MAX,
    .description =
        "Writes one file that needs no server or network. It has a flame graph, a treemap, tables, source "
        "beside disassembly and the other views, linked to one another. It holds the text of the sources "
        "that it shows, unless --no-source is given. Given several profiles, it plots how costs grow "
        "across them, and the other views show the largest.",
    .examples = (const Example[]){{"html", "write " DEFAULT_PAGE},
                                  {"html --view flame -o flame.html", "a page that opens on the flame graph"},
                                  {"html --base census.data.old", "what changed since the previous recording"},
                                  {"html n100.data n200.data n400.data n800.data",
                                   "how each function grows with `record --param`"},
                                  {0}},
    .groups = (const OptionGroup[]){{"Page", options, 0},
                                    {NULL, store_options, offsetof(Settings, store)},
                                    {"Sizes", size_options, offsetof(Settings, sizes)},
                                    {"Files", source_options, offsetof(Settings, sources)},
                                    {"What to count", view_options, offsetof(Settings, view)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
