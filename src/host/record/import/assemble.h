// The importer's last step: from what was gathered to a whole profile.
#pragma once

#include "import/measures/regions.h"
#include "import/names/functions.h"

// The spaces must be settled, and the tasks exported.
void assemble_counts(Ledger *ledger, Functions *functions, const Tasks *tasks, Regions *regions);
// Says what ran where: the options, the CPU's level and the version of census.
void assemble_setting(Profile *profile, const ImportRun *run);
