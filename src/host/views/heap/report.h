// The views of a profile's heap: its allocation sites, its size over time, the calls that were kept, and bad frees.
#pragma once

#include "views/heap/options.h"

// Of the sites that the filters chose, whatever the view.
typedef struct {
  uint64_t lost_bytes, lost_blocks;  // without those that are suppressed
  Error doubt;                       // why there may be leaks that are not known; or empty
} LeakVerdict;

// NULL from the first index past the last view.
const char *heap_view_name(unsigned index);
// Whether its rows are sums of those of the view by site.
bool heap_view_sums_paths(unsigned index);

// The caller frees the table, before the profile. On failure, sets err and leaves nothing to free.
bool heap_report_make(const Profile *profile, const HeapReportOptions *options, Table *table, LeakVerdict *verdict,
                      Error *err);
