// The heap's figures as metrics of call paths. Each is the own cost of an allocator's node.
#pragma once

#include "profile/paths.h"

// NULL from the first index past the last. Their tool is "heap", and they have no `total`.
const ProfileMetric *heap_metric_at(size_t index);
// NULL for any other name.
const ProfileMetric *heap_metric_named(const char *name);

// If the profile lacks the metric, this says why.
bool heap_metric_is_recorded(const Profile *profile, const ProfileMetric *metric, Error *err);
uint64_t heap_metric_total(const Profile *profile, const ProfileMetric *metric);
// As contexts_charge_paths. Fails if the profile lacks the metric.
bool heap_metric_charge_paths(const Profile *profile, const ProfileMetric *metric, const bool *scopes, Paths *paths,
                              Error *err);
