// census recover: makes a profile from a run whose `census record` was killed.
#include "cli/command.h"
#include "cli/message.h"
#include "cli/recording/conclude.h"
#include "cli/view.h"
#include "launch/runs.h"

static RunFile *claim_newest(size_t *others, Error *err) {
  RunFile *file = runs_find_abandoned(others);
  if (!file)
    error_set(err, "nothing to recover in %s; if the run had another TMPDIR, name its census-*.raw file",
              run_file_folder());
  return file;
}

static RunFile *claim_named(const char *path, Error *err) {
  RunFile *file = run_file_open(path, err);
  if (!file || run_file_claim(file)) return file;
  error_set(err, "%s is still being recorded; use 'census snapshot %d'", path, (int)file->state.pid);
  run_file_close(file);
  return NULL;
}

static int run(const void *settings, const Words *operands, Error *err) {
  const SaveOptions *options = settings;
  size_t others = 0;
  RunFile *file = operands->count ? claim_named(operands->items[0], err) : claim_newest(&others, err);
  if (!file) return STATUS_ERROR;

  bool still_running = run_file_program_is_running(file);
  bool saved = conclude_run(file, options, file->request.output ? file->request.output : DEFAULT_PROFILE, err);
  if (saved && !still_running) run_file_remove(file);
  if (saved && !options->quiet) {
    if (still_running)
      message_print("process %d still runs, so %s is kept; recover it again later", (int)file->state.pid, file->path);
    if (others) message_print("%zu more to recover in %s; run 'census recover' again", others, run_file_folder());
  }
  run_file_close(file);
  return saved ? STATUS_OK : STATUS_ERROR;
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
            {"recover -o saved.data /scratch/census-4242-Xq3k9Z.raw", "finish a run that had another TMPDIR"},
            {0},
        },
    .groups = (const OptionGroup[]){{"Output", save_options, 0}, {0}},
    .settings_size = sizeof(SaveOptions),
    .max_operands = 1,
    .run = run,
};
