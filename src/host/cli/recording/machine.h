// The options of `record` that change the machine that --cycles models.
#pragma once

#include "base/recording_plan.h"

typedef struct {
  Words caches;
  const char *weights;
} MachineOptions;

extern const Option machine_options[];

// Fills in the plan's geometry, and appends the words that a profile keeps. Either option turns on plan.cycles.
bool machine_choose(const MachineOptions *options, RecordingPlan *plan, Words *words, Arena *arena, Error *err);
