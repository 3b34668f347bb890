// The views of a profile. Without filters, the rows of each add up to the run's total.
#pragma once

#include "query/filter.h"

typedef struct {
  const char *by;  // one of report_view_name's; NULL for "function"
  Filter filter;
  RowLimit limit;
  bool disassemble;  // for blocks
  bool per_path;     // for blocks and objects
  bool own_code;     // for functions and lines
} ReportOptions;

// NULL from the first index past the last view.
const char *report_view_name(size_t index);

// Rows come costliest first. The caller frees the table, before the profile. On failure, sets err and leaves nothing
// to free.
bool report_make(const Profile *profile, const ReportOptions *options, Table *table, Error *err);
