// The gaps of a profile in format 1, which has only its tables and the words of its warnings to tell of them.
#pragma once

#include "profile/profile.h"

// A step of migrate.c. It cannot fail. What the file leaves in doubt becomes a gap.
bool migrate_gaps(Profile *profile, Error *err);
