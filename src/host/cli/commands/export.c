// census export: a profile in a format that another tool reads.
#include "export/export.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/suggest.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/result_file.h"
#include "cli/sources.h"
#include "import/malloc_tuning.h"
#include "launch/destination.h"

typedef struct {
  const char *format, *output, *root, *origin;
  OptionalNumber min_duration, top;
  unsigned by;
  bool findings, system, force;
  SourceOptions sources;
  ViewOptions view;
} Settings;

static const char *mix_key(unsigned index) { return index <= MIX_BY_FORM ? mix_key_name(index) : NULL; }

static const Option options[] = {
    {"format", 'f', OPTION_TEXT, offsetof(Settings, format), .value = "NAME",
     .help = "callgrind, cachegrind, pprof, folded, speedscope, chrome, lcov, cobertura, drcov, dot, pin-mix, perun or "
             "hpcrun"},
    {"output", 'o', OPTION_TEXT, offsetof(Settings, output), .value = "FILE",
     .help = "where to write (default: standard output); for hpcrun, a folder gets a file for each thread"},
    {"force", 0, OPTION_FLAG, offsetof(Settings, force),
     .help = "replace even a profile, a baseline, a program or a source file"},
    METRIC_OPTION(Settings, view),
    OWN_CODE_OPTION(Settings, view),
    {"root", 0, OPTION_TEXT, offsetof(Settings, root), .value = "PATTERN",
     .help = "only what ran inside these functions, with paths that start there"},
    {"min-duration", 0, OPTION_NUMBER, offsetof(Settings, min_duration), .value = "NS",
     .help = "chrome and perun: leave out shorter calls"},
    {"top", 0, OPTION_NUMBER, offsetof(Settings, top), .value = "N",
     .help = "dot: N functions (default: 400); pin-mix: N blocks (default: 20); all for 0"},
    {"by", 0, OPTION_CHOICE, offsetof(Settings, by), "KIND", "pin-mix: what a row is", .choices = mix_key},
    {"findings", 0, OPTION_FLAG, offsetof(Settings, findings), .help = "hpcrun: only a plug-in's pairs of contexts"},
    {"origin", 0, OPTION_TEXT, offsetof(Settings, origin), .value = "COMMIT",
     .help = "perun: the full hash of the commit that was measured"},
    {"system", 0, OPTION_FLAG, offsetof(Settings, system),
     .help = "lcov and cobertura: count system headers and libraries too"},
    {0},
};

// Lists the formats that take the options.
static void append_formats(Error *err, unsigned takes) {
  size_t count = 0;
  for (size_t i = 0; export_format(i); i++)
    if ((export_format(i)->takes & takes) == takes)
      error_append(err, "%s %s", count++ ? "," : "", export_format(i)->name);
}

static const ExportFormat *find_format(const char *name, Error *err) {
  const ExportFormat *format = name ? export_format_named(name) : NULL;
  if (format) return format;
  Suggestions near = {.wanted = name};
  for (size_t i = 0; name && export_format(i); i++) suggest_offer(&near, export_format(i)->name);
  error_set(err, name ? "there is no format '%s'" : "export needs --format", name);
  error_append(err, "%s choose from", suggest_append(&near, "", err) ? " Or" : ";");
  append_formats(err, 0);
  return NULL;
}

static bool check_options(const Settings *settings, const ExportFormat *format, Error *err) {
  const struct {
    const char *name;
    bool is_given;
    ExportOption bit;
  } uses[] = {
      {"--metric", settings->view.metric, TAKES_METRIC},
      {"--own-code", settings->view.own_code, TAKES_ROOT},
      {"--root", settings->root, TAKES_ROOT},
      {"--min-duration", settings->min_duration.given, TAKES_MIN_DURATION},
      {"--top", settings->top.given, TAKES_TOP},
      {"--by", settings->by, TAKES_MIX_KEY},
      {"--findings", settings->findings, TAKES_FINDINGS},
      {"--origin", settings->origin, TAKES_ORIGIN},
      {"--system", settings->system, TAKES_COVERAGE},
      {"--source-map", settings->sources.source_map.count, TAKES_COVERAGE},
      {"--debug-dir", settings->sources.debug_dirs.count, TAKES_COVERAGE},
  };
  for (size_t i = 0; i < COUNT_OF(uses); i++) {
    if (!uses[i].is_given || format->takes & uses[i].bit) continue;
    error_set(err, "%s has no use for %s, which is for", format->name, uses[i].name);
    append_formats(err, uses[i].bit);
    return false;
  }
  return true;
}

typedef struct {
  const ExportFormat *format;
  const char *input;
  Profile *profile;
  ExportOptions options;
  Table notes;
  ResultGuard *guard;
} Job;

static bool write_file(Job *job, const char *name, Error *err) {
  ResultFile file;
  if (!result_file_open(&file, name, job->input, job->guard, err)) return false;
  bool to_terminal = isatty(fileno(file.stream));
  if (to_terminal) progress_end();
  bool done = to_terminal && job->format->is_binary
                  ? error_set(err, "%s is a binary format; name a file with -o", job->format->name)
                  : export_write(job->format, job->profile, &job->options, file.stream, &job->notes, err);
  return result_file_close(&file, done, err);
}

static bool write_thread(Job *job, const char *folder, uint32_t thread, const bool *chosen, Error *err) {
  const Profile *profile = job->profile;
  bool *scopes = memory_zeroed(profile->scopes.count, sizeof *scopes);
  for (size_t i = 0; i < profile->scopes.count; i++) scopes[i] = chosen[i] && profile->scopes.items[i].thread == thread;
  job->options.filter.scopes = scopes;
  char *name = job->format->thread_file_name(profile, thread), *path = memory_format("%s/%s", folder, name);
  size_t note_count = job->notes.notes.count;
  bool done = !memchr(scopes, true, profile->scopes.count) || write_file(job, path, err);
  if (note_count) job->notes.notes.count = note_count;  // each thread would repeat them
  free(path);
  free(name);
  free(scopes);
  return done;
}

static bool write_folder(Job *job, const char *folder, Error *err) {
  if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
    return error_set(err, "cannot make the folder %s: %s", folder, strerror(errno));
  Selection selection;
  bool done = selection_make(job->profile, &job->options.filter, false, &selection, &job->notes, err);
  for (uint32_t thread = 0; done && thread < job->profile->threads.count; thread++)
    done = write_thread(job, folder, thread, selection.scopes, err);
  selection_free(&selection);
  return done;
}

static bool write_result(Job *job, const char *pattern, Error *err) {
  progress_begin("writing the export");
  if (!pattern) return write_file(job, NULL, err);
  char *name = destination_expand(pattern, err);
  if (!name) return false;
  struct stat status;
  bool is_folder = !*basename(name) || (stat(name, &status) == 0 && S_ISDIR(status.st_mode));
  bool done = (*name && is_folder && job->format->thread_file_name ? write_folder : write_file)(job, name, err);
  free(name);
  return done;
}

static bool write_coverage(Job *job, const Settings *settings, Error *err) {
  Coverage coverage;
  CoverageOptions wanted = {.filter = job->options.filter, .system = settings->system, .needs_lines = true};
  job->options.coverage = &coverage;
  job->options.source_map = sources_map(&settings->sources);
  bool done = sources_coverage(job->profile, &settings->sources, wanted, &coverage, &job->notes, err) &&
              write_result(job, settings->output, err);
  job->options.coverage = NULL;
  coverage_free(&coverage);
  return done;
}

static int run(const void *context, const Words *operands, Error *err) {
  (void)operands;
  const Settings *settings = context;
  Job job = {find_format(settings->format, err), settings->view.input ? settings->view.input : DEFAULT_PROFILE,
             .options = {.filter = view_filter(&settings->view),
                         .root = settings->root,
                         .only_findings = settings->findings,
                         .min_duration_ns = settings->min_duration.value,
                         .top = settings->top.given && !settings->top.value ? SIZE_MAX : settings->top.value,
                         .mix_key = settings->by,
                         .origin = settings->origin}};
  if (!job.format || !check_options(settings, job.format, err)) return STATUS_ERROR;
  if (!settings->force) job.guard = result_file_spares_work;
  destination_keep_private(job.input);
  malloc_tuning_apply();
  progress_begin("reading the profile");
  job.profile = profile_read(job.input, err);
  if (!job.profile) return STATUS_ERROR;
  job.notes = table_new(NULL, 0, 0);
  bool done = job.format->takes & TAKES_COVERAGE ? write_coverage(&job, settings, err)
                                                 : write_result(&job, settings->output, err);
  if (done) {
    VECTOR_EACH(warning, &job.profile->warnings) message_warn(*warning);
    VECTOR_EACH(note, &job.notes.notes) message_warn(*note);
    if (job.notes.estimate_note) message_print("note: %s", job.notes.estimate_note);
  }
  table_free(&job.notes);
  profile_free(job.profile);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command export_command = {
    .name = "export",
    .summary = "write a profile in another tool's format",
    .operands = "[FILE]",
    .description =
        "Writes call paths (callgrind, pprof, folded, speedscope, dot, hpcrun, perun), lines (cachegrind), a timeline "
        "(chrome), coverage "
        "(lcov, cobertura, drcov) or the instruction mix (pin-mix). A timeline needs `record --trace`.",
    .examples = (const Example[]){{"export --format callgrind -o callgrind.out", "for KCachegrind"},
                                  {"export --format folded --root main | flamegraph.pl", "a flame graph of main"},
                                  {"export --format pprof --metric bytes -o heap.pb.gz", "who allocated, for pprof"},
                                  {"export --format chrome --min-duration 1000 -o trace.json", "for Perfetto"},
                                  {"export --format lcov -o coverage.info", "for genhtml, or a coverage service"},
                                  {0}},
    .groups = (const OptionGroup[]){{"Export", options, 0},
                                    {"Files, for lcov and cobertura", source_options, offsetof(Settings, sources)},
                                    {"What to count", view_options, offsetof(Settings, view)},
                                    {0}},
    .settings_size = sizeof(Settings),
    .takes_profile = true,
    .run = run,
};
