// census html: a profile as one page that needs no server.
#include "html/html.h"

#include <string.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/result_file.h"
#include "cli/sources.h"
#include "import/heap.h"
#include "record/destination.h"

#define DEFAULT_PAGE "census.html"

typedef struct {
  const char *output, *base, *param, *argument;
  unsigned opening_view;
  bool without_source, quiet;
  SourceOptions sources;
  ViewOptions view;
} Settings;

static const char *opening_choice(unsigned index) { return index ? html_view_name(index - 1) : "auto"; }

static const Option options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(Settings, output), .value = "FILE",
     .help = "where to write (default: " DEFAULT_PAGE ")"},
    {"view", 0, OPTION_CHOICE, offsetof(Settings, opening_view), "NAME", "the view that the page opens on",
     opening_choice},
    {"base", 0, OPTION_TEXT, offsetof(Settings, base), .value = "OLD",
     .help = "also draw what changed since this profile"},
    {"param", 0, OPTION_TEXT, offsetof(Settings, param), .value = "NAME",
     .help = "growth: the `record --param` that is the size (default: the one that varies)"},
    {"argument", 0, OPTION_TEXT, offsetof(Settings, argument), .value = "NAME",
     .help = "growth: the argument that is the size, from `record --args`"},
    {"no-source", 0, OPTION_FLAG, offsetof(Settings, without_source), .help = "leave out the text of source files"},
    {"quiet", 'q', OPTION_FLAG, offsetof(Settings, quiet), .help = "do not say where the page is"},
    {0},
};

// Gives lines to the modules that were recorded without them, if --debug-dir has their debug data.
static bool add_lines(Profile *profile, const SourceOptions *sources, Error *err) {
  BinaryOptions binaries;
  if (!sources_binary_options(&sources->debug_dirs, &binaries, err)) return false;
  if (!binaries.debug_dir_count) return true;
  SymbolizeModule *modules = memory_zeroed(profile->modules.count, sizeof *modules);
  for (uint32_t i = 0; i < profile->modules.count; i++)
    modules[i].is_wanted = profile->modules.items[i].kind == MODULE_FILE && !symbolize_has_lines(profile, i);
  bool done = symbolize(profile, modules, &binaries, err);
  free(modules);
  return done;
}

// What a page is made from.
typedef struct {
  const Settings *settings;
  Words names;  // of the profiles; the page is about the last
  VECTOR(Profile *) profiles;
  Profile *base_profile;
  RunCosts base;
  Growth growth;
  Error growth_trouble;
  HtmlOptions options;
} Job;

static bool read_profiles(Job *job, const Words *operands, Error *err) {
  const char *input = job->settings->view.input;
  VECTOR_EACH(name, operands) if (!input || strcmp(*name, input) != 0) VECTOR_PUSH(&job->names, *name);
  if (input || !operands->count) VECTOR_PUSH(&job->names, input ? input : DEFAULT_PROFILE);
  VECTOR_EACH(name, &job->names) {
    Profile *profile = profile_read(*name, err);
    if (!profile) return false;
    VECTOR_PUSH(&job->profiles, profile);
  }
  return add_lines(job->profiles.items[job->profiles.count - 1], &job->settings->sources, err);
}

static bool read_base(Job *job, Error *err) {
  if (!job->settings->base) return true;
  job->options.base = &job->base;
  job->base_profile = profile_read(job->settings->base, err);
  return job->base_profile && costs_make(job->base_profile, &job->options.filter, &job->base, err);
}

// A failure is an error only if growth was asked for; otherwise the view explains it.
static bool fit_growth(Job *job, Error *err) {
  const Settings *settings = job->settings;
  bool is_asked_for = job->profiles.count > 1 || settings->param || settings->argument;
  if (!is_asked_for && !growth_has_arguments(job->profiles.items[0])) return true;
  job->growth = growth_new((GrowthOptions){settings->param, settings->argument, COST_KINDS, job->options.filter});
  for (size_t i = 0; i < job->profiles.count; i++)
    growth_add(&job->growth, job->profiles.items[i], job->names.items[i]);
  if (growth_finish(&job->growth, is_asked_for ? err : &job->growth_trouble))
    job->options.growth = &job->growth;
  else
    job->options.growth_trouble = job->growth_trouble.text;
  return job->options.growth || !is_asked_for;
}

static bool write_page(const Job *job, const char *name, Table *notes, Error *err) {
  const Profile *profile = job->profiles.items[job->profiles.count - 1];
  VECTOR_EACH(input, &job->names) if (!result_file_spares(name, *input, err)) return false;
  ResultFile file;
  if (!result_file_open(&file, name, job->settings->base ? job->settings->base : job->names.items[0], err))
    return false;
  sources_note_rebuilt(profile, notes);
  if (!result_file_close(&file, html_write(profile, &job->options, file.stream, notes, err), err)) return false;
  progress_end();
  VECTOR_EACH(warning, &profile->warnings) message_warn(*warning);
  VECTOR_EACH(note, &notes->notes) message_warn(*note);
  if (!job->settings->quiet && strcmp(name, "-") != 0) message_print("wrote %s; open it in a browser", name);
  return true;
}

static void free_job(Job *job) {
  growth_free(&job->growth);
  costs_free(&job->base);
  profile_free(job->base_profile);
  VECTOR_EACH(profile, &job->profiles) profile_free(*profile);
  VECTOR_FREE(&job->profiles);
  VECTOR_FREE(&job->names);
}

static const char *opening_view(const Settings *settings, const Words *operands) {
  if (settings->opening_view) return opening_choice(settings->opening_view);
  return settings->base ? "diff" : operands->count > 1 ? "growth" : "overview";
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  Job job = {settings, .options = {.view = opening_view(settings, operands),
                                   .filter = view_filter(&settings->view),
                                   .source_map = sources_map(&settings->sources),
                                   .without_source = settings->without_source}};
  heap_prepare();
  progress_begin("making the page");
  char *name = destination_expand(settings->output ? settings->output : DEFAULT_PAGE, err);
  Table notes = {0};
  bool done = name && read_profiles(&job, operands, err) && read_base(&job, err) && fit_growth(&job, err) &&
              write_page(&job, name, &notes, err);
  table_free(&notes);
  free(name);
  free_job(&job);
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
        "across them, and the other views show the last.",
    .examples = (const Example[]){{"html", "write " DEFAULT_PAGE},
                                  {"html --view flame -o flame.html", "a page that opens on the flame graph"},
                                  {"html --base census.data.old", "what changed since the previous recording"},
                                  {"html n100.data n200.data n400.data n800.data",
                                   "how each function grows with `record --param`"},
                                  {0}},
    .groups = (const OptionGroup[]){{"Page", options, 0},
                                    {"Files", source_options, offsetof(Settings, sources)},
                                    {"What to count", view_options, offsetof(Settings, view)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
