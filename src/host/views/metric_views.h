// Views of call paths that count a metric of --data or of a plug-in, in place of instructions.
#pragma once

#include "query/filter.h"

// For a table with no rows yet. If the filter names a metric, `instructions` becomes `value`, shares are of the metric,
// and columns are added for its tool and name. On failure, sets err.
bool metric_view_begin(const Profile *profile, const Filter *filter, Table *table, Error *err);
// Fills in those columns.
void metric_view_end(const Profile *profile, const Filter *filter, Table *table);
