// The few lines on standard error that end a recording.
#pragma once

#include "profile/profile.h"

// `name` is the file that the profile was written to, or NULL.
void summary_print(const Profile *profile, const char *name);
