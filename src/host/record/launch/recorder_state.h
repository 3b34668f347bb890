// What the recorder is asked to do, and what it holds while the program runs.
#pragma once

#include <signal.h>
#include <time.h>

#include "launch/run_file.h"
#include "launch/witness.h"
#include "probe/attach/attach.h"
#include "probe/attach/exec.h"
#include "raw/paths.h"

typedef struct {
  RunRequest request;
  const char *program;  // after any PATH lookup
  char **environment;   // for the engine
  const RecordingPlan *plan;
  uint32_t hot_threshold;  // 0 for the default
  uint32_t max_paths;      // the same; at most RAW_MAX_NODES
  const RawTriggers *triggers;
  const char *tools;  // for RawHeader.tools
  size_t tool_bytes;
  const AgentImage *agent;  // for probes; NULL for the engine
  pid_t pid;                // to attach to, in place of starting the command; or 0
  uint64_t duration_ns;     // of that; 0 for no limit
  bool is_quiet;
  int log_descriptor;  // if above 0, it becomes census's standard error once the program has started
} RecorderSettings;

typedef struct {
  RunFile *file;  // the caller removes and closes it
  Witness witness;
  struct timespec started;

  // For probes.
  const AgentImage *agent;
  Followers followers;
  Attachment attachment;  // zeroed unless it attaches
  uint64_t duration_ns;
  bool is_quiet;
  Error failure, warning;  // empty if there is none
} Recorder;

// What census was started with, and so what the program must get.
typedef struct {
  sigset_t signal_mask;
  struct sigaction child_action;
} Inheritance;
