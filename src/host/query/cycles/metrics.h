// The providers of the metrics of --cycles, and the causes that cycles are made of.
#pragma once

#include "query/query.h"

// For each of these, Metric.member is a set of Events.
bool cycles_are_recorded(const Profile *profile, const Metric *metric, Error *why);
EntryCounter cycles_count_events_in_code, cycles_count_events_on_paths;

typedef enum { PART_EXECUTION, PART_MEMORY, PART_BRANCHES, PART_KERNEL, CYCLE_PARTS } CyclePart;

extern const MetricTerm cycle_terms[];
extern const MetricTerm execution_terms[], memory_terms[], branch_terms[], kernel_terms[];

// The metric of a part, and its name in a sentence.
const Metric *cycle_part_metric(CyclePart part);
const char *cycle_part_name(CyclePart part);

// Metrics that no command can name, and that add up to `cycles`. Each has the name that a sentence gives it.
enum { CYCLE_CAUSES = 9 };
extern const Metric cycle_causes[CYCLE_CAUSES];

// The filter, with cycles for its metrics if it names none and the profile has them.
Filter cycles_prefer(const Profile *profile, Filter filter);
