// Says why --script-frames got no names from a runtime.
#pragma once

#include "import/warnings.h"

// The profile has its counts and its plan.
void runtime_warnings_add(const Profile *profile, Warnings *warnings);
