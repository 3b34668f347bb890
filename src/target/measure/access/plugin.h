// One plug-in of the run.
#pragma once

#include "census/tool.h"

// Of every on + off accesses, it gets the first `on`.
typedef struct {
  uint64_t on, off, position;
  bool has_skipped;
} Sampling;

typedef struct {
  CensusTool tool;
  const char *path;
  unsigned index;
  Sampling sampling;
  bool missed_some;  // since its last batch
  bool is_starting, is_choice_pure;
} Plugin;
