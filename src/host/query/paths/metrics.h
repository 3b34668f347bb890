// What call paths can be weighed by: census's own metrics, the heap's and those of plug-ins.
#pragma once

#include "profile/contexts.h"
#include "query/filter.h"

typedef enum { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES } MetricUnit;

typedef struct {
  const char *name;  // as --metric takes it
  MetricUnit unit;
} PathMetric;

typedef VECTOR(PathMetric) PathMetrics;

// Those that the profile has; none without call paths. A plug-in's is named TOOL:NAME, which is kept in the arena. The
// caller frees the vector.
PathMetrics path_metrics_recorded(const Profile *profile, Arena *arena);

// Opens the selection's paths and their contexts, and puts the metric in place of the paths' instructions; NULL stands
// for instructions. The paths are not filtered yet. Fails if the profile lacks the metric, and names the option that
// records it. The caller frees the contexts in either case.
bool path_metric_open(const Profile *profile, const char *name, Selection *selection, Contexts *contexts,
                      PathMetric *metric, Error *err);

// The index of a plug-in's metric, or PROFILE_NONE for any other name, NULL too.
uint32_t path_metric_of_tool(const Profile *profile, const char *name);
