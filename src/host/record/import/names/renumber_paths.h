// Carries call paths over to a profile's new functions.
#pragma once

#include "profile/contexts.h"

// The paths were opened when the profile had the functions `old`. Stores them in the profile.
void renumber_paths(Profile *profile, Paths *paths, const ProfileFunction *old, const uint32_t *successors);
// The same for the contexts of metrics.
void renumber_contexts(Profile *profile, Contexts *contexts, const ProfileFunction *old, const uint32_t *successors);
