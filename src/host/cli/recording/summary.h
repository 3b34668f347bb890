// The few lines on standard error that end a recording.
#pragma once

#include "cli/format/output.h"
#include "profile/profile.h"

// `name` is the file that the profile is written to, or NULL. Closing the result prints it.
Output summary_draft(const Profile *profile, const char *name);
// The summary's warnings alone.
void summary_print_warnings(const Profile *profile);
