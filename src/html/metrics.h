// The ways to weigh the call tree that a profile offers.
#pragma once

#include "html/page.h"

typedef struct {
  const char *name;  // as --metric takes it
  const char *unit;  // count, ns or bytes
} PageMetric;

typedef VECTOR(PageMetric) PageMetrics;

// Names that had to be made are kept in the arena. The caller frees the vector.
PageMetrics metrics_offered(const Profile *profile, Arena *arena);

// Opens the selection's paths afresh, and filters them, with the metric in place of their instructions.
bool metrics_open_paths(const Profile *profile, const PageMetric *metric, Selection *selection, Error *err);
