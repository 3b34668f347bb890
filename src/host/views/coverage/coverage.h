// Which lines, functions, blocks and branches of a program ran, how often, and which did not.
#pragma once

#include "views/coverage/scope.h"

// Warnings go to the table's notes. Fails, and names the cause, if there is nothing to count. Free it either way.
bool coverage_make(const Profile *profile, const CoverageOptions *options, Coverage *coverage, Table *notes,
                   Error *err);
void coverage_free(Coverage *coverage);

// Whether probes counted only which functions ran.
static inline bool coverage_is_of_functions(const Profile *profile) {
  return profile->plan.coverage == COVERAGE_FUNCTION;
}
// Fails on a profile from probes that counted no coverage, or with `needs_blocks`, only that of functions.
bool coverage_check_probes(const Profile *profile, bool needs_blocks, Error *err);
