// A benchmark is a region that `census bench` named. Its scopes hold all the laps that were counted, and its result is
// the cost of one.
#pragma once

#include "query/metric.h"

static inline bool region_is_benchmark(const ProfileRegion *region) { return region->laps || region->failure; }

static inline bool profile_has_benchmarks(const Profile *profile) {
  VECTOR_EACH(region, &profile->regions) if (region_is_benchmark(region)) return true;
  return false;
}

// To the nearest whole number. A peak is the same for one lap as for all.
static inline uint64_t cost_of_lap(const Metric *metric, uint64_t total, uint64_t laps) {
  return laps > 1 && metric->sum == ADDS_UP ? (total + laps / 2) / laps : total;
}

#define NO_BENCHMARKS "this run has no benchmarks; record it with `census bench`"
