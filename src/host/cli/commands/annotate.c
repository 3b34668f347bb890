// census annotate: source beside disassembly, with counts.
#include "views/annotate.h"

#include "cli/command.h"
#include "cli/format/annotation.h"
#include "cli/progress.h"
#include "cli/sources.h"
#include "cli/view.h"
#include "import/names/reopen.h"
#include "query/metric.h"

typedef struct {
  bool source_only;
  SourceOptions sources;
  ViewOptions view;
} Settings;

static const Option options[] = {
    {"source-only", 0, OPTION_FLAG, offsetof(Settings, source_only), .help = "leave out the disassembly"},
    METRIC_OPTION(Settings, view),
    {0},
};

// A file's functions that never ran are known only if all of its module is read. So is a function that was not found.
static bool read_modules(Profile *profile, const CodeChoice *found, const BinaryOptions *binaries, Error *trouble,
                         Error *err) {
  SymbolizeModule *modules = memory_zeroed(profile->modules.count, sizeof *modules);
  for (size_t i = 0; found && found->files && i < profile->functions.count; i++)
    modules[profile->functions.items[i].module].needs_unrun_code |= found->functions[i];
  for (uint32_t i = 0; i < profile->modules.count; i++) {
    const ProfileModule *module = &profile->modules.items[i];
    modules[i].needs_unrun_code |= !found && coverage_wants_module(profile, i, false);
    modules[i].is_wanted =
        (modules[i].needs_unrun_code && !module->has_unrun_code) ||
        (binaries->debug_dir_count && module->kind == MODULE_FILE && !symbolize_has_lines(profile, i));
  }
  bool done = symbolize(profile, modules, binaries, err);
  for (size_t i = 0; i < profile->modules.count; i++)
    if (modules[i].needs_unrun_code && modules[i].cause.text[0]) *trouble = modules[i].cause;
  free(modules);
  return done;
}

// Sets `trouble` to why code that did not run is missing, if any is.
static bool find_subject(Profile *profile, const char *name, const SourceOptions *sources, CodeChoice *choice,
                         Error *trouble, Error *err) {
  BinaryOptions binaries;
  SourceMap map = sources_map(sources);
  if (!sources_binary_options(&sources->debug_dirs, &binaries, err) || !source_map_check(&map, err)) return false;
  Error ignored;
  bool is_found = code_choice_find(profile, name, &map, choice, &ignored);
  if (!is_found || choice->files || binaries.debug_dir_count) {
    if (!read_modules(profile, is_found ? choice : NULL, &binaries, trouble, err)) return false;
    code_choice_free(choice);
    if (!code_choice_find(profile, name, &map, choice, err))
      return trouble->text[0] && error_append(err, " (%s)", trouble->text);
  }
  Error cause;
  if (!reopen_add_code(profile, choice->holders, &binaries, &cause)) *trouble = cause;
  return true;
}

static bool show(const Settings *settings, Profile *profile, const char *name, Error *err) {
  CodeChoice choice = {0};
  Error trouble = {0};
  AnnotateOptions wanted = {view_filter(&settings->view), sources_map(&settings->sources), settings->source_only};
  Table table;
  bool done = find_subject(profile, name, &settings->sources, &choice, &trouble, err) &&
              annotate_make(profile, &choice, &wanted, &table, err);
  code_choice_free(&choice);
  if (!done) return false;
  if (trouble.text[0]) table_note(&table, "only the code that ran is shown: %s", trouble.text);
  sources_note_rebuilt(profile, &table);
  Total totals[VIEW_MAX_TOTALS];
  Envelope envelope = view_envelope(profile, totals);
  done = annotation_print(&table, &envelope, settings->view.print, err);
  table_free(&table);
  return done;
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  progress_begin("reading the profile");
  Profile *profile = profile_read(settings->view.input ? settings->view.input : DEFAULT_PROFILE, err);
  bool done = profile && profile_check_blocks(profile, err) && show(settings, profile, operands->items[0], err);
  profile_free(profile);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command annotate_command = {
    .name = "annotate",
    .summary = "show source beside disassembly, with counts",
    .operands = "FUNCTION_OR_SOURCE [FILE]",
    .description =
        "Shows how often each line and instruction ran, and how often each branch was taken. A function is listed in "
        "the order of its code, and a source file in the order of its lines. All rows are shown unless --top is given.",
    .examples = (const Example[]){{"annotate parse", "one function"},
                                  {"annotate parser.c --source-only", "a file with line counts, as gcov shows it"},
                                  {"annotate parse --source-map /build=.", "with sources that have moved"},
                                  {0}},
    .groups = (const OptionGroup[]){SOURCE_OPTION_GROUPS(Settings, options), {0}},
    .settings_size = sizeof(Settings),
    .min_operands = 1,
    .max_operands = 1,
    .takes_profile = true,
    .run = run,
};
