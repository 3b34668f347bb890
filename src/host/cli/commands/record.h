// `census record`, for the commands that are layers over it.
#pragma once

#include "cli/recording/conclude.h"
#include "cli/recording/machine.h"
#include "cli/recording/timing.h"
#include "cli/recording/triggers.h"

// A run that has ended.
typedef struct {
  Importer *importer;  // it has finished
  Profile *profile;
  const Triggers *triggers;
  int wait_status;
} RecordedRun;

typedef struct {
  RecordingPlan plan;
  // What a plan cannot hold, or what only `record` itself needs.
  Words allocators, tools, params, debug_dirs;
  MachineOptions machine;
  TriggerOptions triggers;
  TimingOptions timing;
  SaveOptions save;
  // If set, it is given the run, and no profile is saved. After a failure, the raw file is kept.
  bool (*conclude)(void *context, const RecordedRun *run, Error *err);
  void *context;
  char **environment;  // the program's; NULL for census's own
  int log_descriptor;  // if above 0, it becomes census's own standard error once the program has started
} RecordSettings;

// --debug-dir; it stores into a Words.
extern const Option debug_options[];

// Returns the exit status, as a Command's `run` does. The command's words end in NULL. From here on, every signal is
// blocked, and census has no standard input or output.
int record_run(const RecordSettings *settings, const Words *command, Error *err);
