// What is behind a CensusProfile.
#pragma once

#include <census/profile.h>

#include "base/map.h"
#include "profile/contexts.h"

typedef struct {
  CensusProfileMetric info;
  uint64_t *own;  // by node; NULL until the first walk
} Metric;

struct CensusProfile {
  Profile *profile;
  Paths paths;
  Contexts contexts;
  CensusRun run;

  VECTOR(uint32_t) handles;
  Map context_numbers;  // by handle: an index plus one

  VECTOR(Metric) metrics;
  size_t first_tool_metric;
  CensusCharge charge;

  // Frames are made when they are first asked for, and paths share their outer ones.
  const CensusFrame **callers, **entries;  // by node
  const CensusFrame **context_frames;
  Arena arena;
};

void library_list_metrics(CensusProfile *profile);
const CensusFrame *library_context_frames(CensusProfile *profile, uint32_t context);
