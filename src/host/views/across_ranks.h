// The minimum, mean and maximum of a figure across the ranks of a merged profile.
#pragma once

#include "views/report.h"

// A zeroed one is empty.
typedef struct {
  uint64_t sum, min, max;
  uint32_t count, max_rank;
} AcrossRanks;

void across_ranks_add(AcrossRanks *across, uint32_t rank, uint64_t amount);
void across_ranks_add_figures(Table *table, const AcrossRanks *across);

// Adds min, mean, max and max_rank after a column of a table that report_make made with these options. A rank that
// lacks a row counts as 0 in it. With no column, it is that of the cost, in the views that are cheap to repeat, and if
// several ranks are chosen.
bool across_ranks_add_columns(const Profile *profile, const ReportOptions *options, const char *column, Table *table,
                              Error *err);
