// Brings a profile that was read in an older format up to the present one, in memory. The file is never changed.
#pragma once

#include "profile/profile.h"

// The profile's references and totals have been checked. False if a step finds something else that is malformed.
bool profile_migrate(Profile *profile, uint32_t format, Error *err);
