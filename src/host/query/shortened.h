// Figures of a profile in which some call paths are shortened: see profile/corrections.h.
#pragma once

#include "query/query.h"

// A flag for each group of functions whose figure may be too low; or NULL if none can be. The
// caller frees the result.
bool *query_find_shortened(Query *query, const Metric *metric, Grouping grouping, bool is_inclusive);
