// Turns a survey into the plan that the agent applies to one binary: see raw/probes.h.
#pragma once

#include "base/recording_plan.h"
#include "raw/probes.h"
#include "select/survey.h"

typedef struct {
  const RawPlan *timing;  // of the survey's selection
  size_t timing_size;     // 0 if that is empty
  CoverageKind coverage;
  bool watches_loader;   // libraries that are loaded later may have plans too
  bool watches_process;  // for exec and exit
  ElfAddress start;      // of a file that is rewritten: the code that runs first, or 0
  RawSiteKind start_kind;
} ProbeWishes;

typedef void ProbeWarner(void *context, const char *text);

// The result is kept in the arena. NULL if there is nothing to patch. What cannot be done becomes a warning.
const RawProbePlan *probe_plan_make(Survey *survey, const ProbeWishes *wishes, Arena *arena, ProbeWarner *warn,
                                    void *context);
