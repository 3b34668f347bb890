// Puts the ledger's tallies in a profile.
#pragma once

#include "import/counts/ledger.h"
#include "import/names/functions.h"

// Adds those that are not zero, and sets counts[i] to the packed tallies of the ledger's scope i. The blocks must have
// been exported.
void tallies_export(const Ledger *ledger, Functions *functions, Packed *counts);
