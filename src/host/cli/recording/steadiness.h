// The options of `record` that make counts repeat: --reproducible and --cpu.
#pragma once

#include "base/cpu_level.h"
#include "cli/options.h"

typedef struct {
  bool reproducible;
  const char *cpu;
} SteadinessOptions;

// They store into a SteadinessOptions.
extern const Option steadiness_options[];

// Finds the level to present, which is CPU_LEVEL_NONE for the host's own processor. Fails if the host lacks it.
bool steadiness_choose_level(const SteadinessOptions *options, CpuLevel *level, Error *err);
