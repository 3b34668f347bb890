// What is behind a CensusProfile.
#pragma once

#include <census/profile.h>

#include "base/map.h"
#include "profile/contexts.h"
#include "query/query.h"

typedef struct {
  CensusProfileMetric info;
  Metric metric;
  uint64_t *own;  // by node; NULL until the first walk
} ListedMetric;

struct CensusProfile {
  Profile *profile;
  Query query;
  Table notes;
  const Paths *paths;  // these two are the query's
  const Contexts *contexts;
  CensusRun run;

  VECTOR(uint32_t) handles;
  Map context_numbers;  // by handle: an index plus one

  VECTOR(ListedMetric) metrics;
  size_t first_tool_metric;
  CensusCharge charge;

  // Frames are made when they are first asked for, and paths share their outer ones.
  const CensusFrame **callers, **entries;  // by node
  const CensusFrame **context_frames;
  Arena arena;
};

void library_list_metrics(CensusProfile *profile);
const CensusFrame *library_context_frames(CensusProfile *profile, uint32_t context);
