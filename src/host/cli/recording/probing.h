// The options of probes, and what they add to timing's plans.
#pragma once

#include "cli/options.h"
#include "probe/image.h"
#include "probe/patch/plan.h"

typedef struct {
  const char *pid, *duration;
} AttachOptions;

// They store into an AttachOptions.
extern const Option attach_options[];

// A zeroed one stands for the translator.
typedef struct {
  bool is_on;
  pid_t pid;             // to attach to, or 0
  uint64_t duration_ns;  // or 0
  ProbeWishes wishes;    // for every binary
  AgentImage image;      // the caller frees it
} Probing;

bool probing_open(Probing *probing, const RecordingPlan *plan, const AttachOptions *options, Error *err);
// The program of the process that --pid names, if that can be attached to. The caller frees the result.
char *probing_find_program(const char *pid, Error *err);
// Probes refuse one that is already instrumented, and the translator warns of it.
bool probing_check_program(const Probing *probing, const char *program, Error *err);
// Whether the agent has probes of its own in a file of this name.
bool probing_watches(const Probing *probing, const char *path);
