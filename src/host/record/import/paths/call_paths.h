// Puts the call trees of all threads into the profile, as one tree with counts for each scope.
#pragma once

#include "import/counts/ledger.h"
#include "import/names/functions.h"
#include "import/paths/trees.h"
#include "import/warnings.h"

// Does nothing unless the run recorded paths. The profile must have its scopes, in the order of the ledger's. Each
// scope's paths then add up to exactly its instructions.
void call_paths_export(Trees *trees, const Ledger *ledger, Functions *functions, Warnings *warnings);
