// Whether a run was seen whole. A verdict may rest on a figure only if its aspect has no gap.
#pragma once

#include "profile/profile.h"

// Why the aspect was not seen whole in those scopes, with the remedy; or NULL if it was. `scopes` has a flag for each
// scope, or is NULL for all. A process that counted nothing cannot be left out, so its gaps always hold.
const char *profile_find_gap(const Profile *profile, Aspect aspect, const bool *scopes);

void profile_add_gap(Profile *profile, uint32_t process, Aspect aspect, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
// Adds those that the heap's tables show: live blocks that were not scanned, and frees of blocks that were not seen.
void profile_add_heap_gaps(Profile *profile);
// For a merge: whether it lacks ranks of its job. If so, `why` says which.
bool profile_lacks_ranks(const Profile *profile, Error *why);

// Starts that text.
#define PROFILE_LACKS_RANKS "this merge lacks "
