// Carries call paths over to a profile's new functions.
#pragma once

#include "profile/paths.h"

// The paths were opened when the profile had the functions `old`. Stores them in the profile.
void renumber_paths(Profile *profile, Paths *paths, const ProfileFunction *old, const uint32_t *successors);
