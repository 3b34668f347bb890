// census snapshot: a profile so far, from a running `census record`.
#include <limits.h>

#include "cli/command.h"
#include "cli/recording/conclude.h"
#include "cli/view.h"
#include "launch/runs.h"

static int run(const void *settings, const Words *operands, Error *err) {
  uint64_t pid;
  if (!options_parse_number(operands->items[0], &pid) || pid > INT_MAX) {
    error_set(err, "'%s' is not a process id", operands->items[0]);
    return STATUS_ERROR;
  }
  RunFile *file = runs_find_by_pid((pid_t)pid, err);
  if (!file) return STATUS_ERROR;
  bool saved = conclude_run(file, settings, DEFAULT_PROFILE, err);
  run_file_close(file);
  return saved ? STATUS_OK : STATUS_ERROR;
}

const Command snapshot_command = {
    .name = "snapshot",
    .summary = "write the profile so far of a running recording",
    .operands = "PID",
    .description =
        "Writes what a running 'census record' has counted so far, by default to " DEFAULT_PROFILE
        ". PID is that of census or of any process that it records. The program is neither stopped nor slowed.",
    .examples =
        (const Example[]){
            {"snapshot 4242 -o warm.data", "save the counts of a server that has warmed up"},
            {0},
        },
    .groups = (const OptionGroup[]){{"Output", save_options, 0}, {0}},
    .settings_size = sizeof(SaveOptions),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
