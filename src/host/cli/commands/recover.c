// census recover: makes a profile from a run whose `census record` was killed.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/recording/conclude.h"
#include "cli/view.h"
#include "launch/runs.h"

typedef struct {
  bool list, all, discard;
  SaveOptions save;
} Settings;

static const Option options[] = {
    {"list", 0, OPTION_FLAG, offsetof(Settings, list), .help = "show the runs that wait, and change nothing"},
    {"all", 0, OPTION_FLAG, offsetof(Settings, all), .help = "recover every run that waits"},
    {"discard", 0, OPTION_FLAG, offsetof(Settings, discard),
     .help = "remove RAW, or every run that waits, unrecovered"},
    {0},
};

static const char *output_of(const RunFile *file) {
  return file->request.output ? file->request.output : DEFAULT_PROFILE;
}

static bool list(const RunFile *file, Error *err) {
  struct stat status;
  if (fstat(file->descriptor, &status) != 0) return error_set(err, "cannot read %s", file->path);
  char when[32];
  (void)strftime(when, sizeof when, "%F %R", localtime(&status.st_mtime));
  Text line = {0};
  text_add_escaped(&line, file->path);
  text_add_format(&line, "  %s  %.1f MB  ", when, (double)status.st_blocks * S_BLKSIZE / 1e6);
  size_t count = 0;
  while (file->request.command && file->request.command[count]) count++;
  text_add_command(&line, (const char *const *)file->request.command, count);
  (void)printf("%s%s\n", text_string(&line), run_file_program_is_running(file) ? "  (still runs)" : "");
  VECTOR_FREE(&line);
  return true;
}

static bool discard(const RunFile *file, bool quiet, Error *err) {
  if (!run_file_has_our_name(file->path))
    return error_set(err, "%s is a copy that you named, so remove it yourself", file->path);
  if (run_file_program_is_running(file)) {
    message_print("process %d still runs, so %s is kept", (int)file->state.pid, file->path);
    return true;
  }
  run_file_remove(file);
  if (!quiet) message_print("removed %s", file->path);
  return true;
}

// Several runs may have had one output, and later ones may have been recorded there since. Where the usual place would
// cost a profile that is newer than the run, the run's pid is added. The caller frees the result.
static char *spare_output(const RunFile *file) {
  char *kept = memory_format("%s.old", output_of(file));
  struct stat run, old;
  bool is_taken = fstat(file->descriptor, &run) == 0 && stat(kept, &old) == 0 && old.st_mtime >= run.st_mtime;
  free(kept);
  return is_taken ? memory_format("%s.%" PRIu64, output_of(file), file->state.pid)
                  : memory_format("%s", output_of(file));
}

static bool recover(const RunFile *file, const SaveOptions *save, Error *err) {
  bool still_running = run_file_program_is_running(file);
  char *output = spare_output(file);
  bool saved = conclude_run(file, save, output, err);
  if (saved && !save->output && strcmp(output, output_of(file)) != 0)
    message_print("wrote %s, since %s has newer profiles", output, output_of(file));
  free(output);
  bool is_only_shown = save->output && strcmp(save->output, "/dev/null") == 0;
  if (saved && !still_running && !is_only_shown) run_file_remove(file);
  if (saved && still_running && !save->quiet)
    message_print("process %d still runs, so %s is kept; recover it again later", (int)file->state.pid, file->path);
  return saved;
}

// Closes the file.
static bool handle(const Settings *settings, RunFile *file, Error *err) {
  bool done = settings->list      ? list(file, err)
              : settings->discard ? discard(file, settings->save.quiet, err)
                                  : recover(file, &settings->save, err);
  run_file_close(file);
  return done;
}

static bool handle_named(const Settings *settings, const char *path, Error *err) {
  RunFile *file = run_file_open(path, err);
  if (!file) return false;
  if (run_file_claim(file)) return handle(settings, file, err);
  error_set(err, "%s is still being recorded; use 'census snapshot %d'", path, (int)file->state.pid);
  run_file_close(file);
  return false;
}

// One that fails does not keep the others from their turn.
static bool handle_waiting(const Settings *settings, Error *err) {
  bool only_newest = !settings->list && !settings->all && !settings->discard;
  RunList runs = runs_list();
  size_t count = 0;
  for (size_t i = 0; i < runs.count && !(only_newest && count); i++) {
    Error failure = {0};
    RunFile *file = runs_claim(&runs.items[i], &failure);
    if (failure.text[0] && runs_seems_abandoned(&runs.items[i])) message_warn(failure.text);
    if (!file) continue;
    count++;
    if (handle(settings, file, &failure)) continue;
    if (err->text[0]) message_print("%s", err->text);
    *err = failure;
  }
  runs_free(&runs);
  if (!count && !settings->list && !settings->discard)
    return error_set(err, "nothing to recover in %s; if the run had another TMPDIR, name its census-*.raw file",
                     run_file_folder());
  if (only_newest && !err->text[0] && !settings->save.quiet) conclude_mention_waiting();
  return !err->text[0];
}

static int run(const void *context, const Words *operands, Error *err) {
  const Settings *settings = context;
  bool done = settings->list + (settings->all && !settings->discard) + settings->discard + !!settings->save.output > 1
                  ? error_set(err, "give only one of --list, --all, --discard and -o")
              : operands->count ? handle_named(settings, operands->items[0], err)
                                : handle_waiting(settings, err);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command recover_command = {
    .name = "recover",
    .summary = "make a profile from a run whose census was killed",
    .operands = "[RAW]",
    .description =
        "Finishes a recording from the raw file that it left in TMPDIR, by default the newest. The profile goes where "
        "the recording would have put it. The raw file is then removed, unless the program is still running.",
    .examples =
        (const Example[]){
            {"recover", "finish the newest abandoned run"},
            {"recover --all", "finish every rank of a job that was killed"},
            {"recover --discard", "free the space of all that wait"},
            {"recover -o saved.data /scratch/census-4242-Xq3k9Z.raw", "finish a run that had another TMPDIR"},
            {0},
        },
    .groups = (const OptionGroup[]){{"Runs", options, 0}, {"Output", save_options, offsetof(Settings, save)}, {0}},
    .settings_size = sizeof(Settings),
    .max_operands = 1,
    .run = run,
};
