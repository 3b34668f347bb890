// Decides which functions coverage counts, and says what it cannot count and why.
#pragma once

#include "views/coverage/counts.h"

// Whether coverage counts the module: the user's own, or else the programs. It needs has_unrun_code then.
bool coverage_wants_module(const Profile *profile, uint32_t index, bool system);

// Narrows the chosen functions to those that are counted. Sets `gap` if a module has to be left out. Fails if none is
// left, or if lines are needed and there are none.
bool scope_narrow(const Profile *profile, const CoverageOptions *options, bool *functions, Error *gap, Table *notes,
                  Error *err);
// Warns if lines or code are not the same in the base.
void scope_compare_with_base(const Profile *profile, const Profile *base, const Coverage *coverage, Table *notes);
