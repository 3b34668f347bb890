// Who calls a function, and what it calls: a row for each call site and callee.
#pragma once

#include "query/filter.h"

typedef struct {
  Filter filter;
  const char *function;  // a pattern
  bool of_callers;       // rather than callees
} CallSiteOptions;

// Rows come costliest first. A call to a function that was already on the path counts as a call, but its cost stays
// with the outer one. The caller frees the table, before the profile. On failure, sets err and leaves nothing to free.
bool call_sites_make(const Profile *profile, const CallSiteOptions *options, Table *table, Error *err);
