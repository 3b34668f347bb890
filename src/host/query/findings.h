// What plug-ins found, summed over threads and over the instructions of one source line.
#pragma once

#include "profile/contexts.h"
#include "query/query.h"

typedef struct {
  uint32_t metric;
  uint32_t object;  // or PROFILE_NONE
  uint64_t detail, amount;
  // The first instruction that was charged. One that stands for a whole call has no function and no address. `other`
  // has the node 0 if there is none.
  Context context, other;
} Finding;

typedef VECTOR(Finding) Findings;

// A flag for each of the profile's metrics, which the caller frees: those that the query names, or else each plug-in's
// most telling kind. NULL, with err set, if there is none.
bool *findings_choose_metrics(const Query *query, Error *err);

// A metric's figure for the whole run, and whether that is a part of ProfileMetric.whole.
static inline uint64_t findings_total(const ProfileMetric *metric) {
  return metric->kind == METRIC_WHOLE && metric->whole ? metric->whole : metric->total;
}
static inline bool findings_have_share(const ProfileMetric *metric) {
  return metric->kind != METRIC_WHOLE && metric->whole;
}

// The largest first. The query's filters test each finding's first context.
bool findings_sum(Query *query, const bool *metrics, Findings *findings, Error *err);
