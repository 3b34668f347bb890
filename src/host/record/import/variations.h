// What could still differ between two runs with --reproducible.
#pragma once

#include "import/warnings.h"
#include "raw/format.h"

// Lists it in the profile, and warns of what changes counts as a rule. Also names the level that the program was shown.
void variations_export(const RawHeader *header, Profile *profile, Warnings *warnings);
