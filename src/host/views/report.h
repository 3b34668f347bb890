// The views of a profile. Without filters, the rows of each add up to the run's total.
#pragma once

#include "views/report_options.h"

// NULL from the first index past the last view.
const char *report_view_name(size_t index);

// Whether the view can show what --own-code leaves.
bool report_takes_own_code(const char *by);

// Rows come costliest first. The caller frees the table, before the profile. On failure, sets err and leaves nothing
// to free.
bool report_make(const Profile *profile, const ReportOptions *options, Table *table, Error *err);
