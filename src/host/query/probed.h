// A profile from probes has calls and times, but no instruction counts. Its views are made as usual, with each cost
// weighed by its own time in their place, and are then restated.
#pragma once

#include "query/filter.h"

// False, with err set, if the profile is from probes. With `blocks_suffice`, those of --coverage block will do.
bool probed_check_counts(const Profile *profile, bool blocks_suffice, Error *err);

// All that was called weighs at least 1. The caller frees the arrays.
void probed_weigh_paths(const Profile *profile, Selection *selection);
uint64_t *probed_weigh_functions(const Profile *profile, const Selection *selection);
uint64_t *probed_weigh_scopes(const Profile *profile, const Selection *selection);

// Takes the weights out of the table, or names them for what they are. It does nothing for another profile.
void probed_restate(const Profile *profile, Table *table);

// Of the whole run.
uint64_t probed_calls(const Profile *profile);
