// The two passes over every scope's counts of pieces. A build has a hundred million such counts, so each pass is shared
// between the processors, and looks up as little as it can for each.
#pragma once

#include "import/counts/atoms.h"
#include "import/counts/ledger.h"

// Unjoins the atoms that ran unequally often in some scope.
void recount_split_atoms(const Ledger *ledger, Atoms *atoms);

// Restates each scope's counts by block, in the profile's spill.
void recount_blocks(Ledger *ledger, const Atoms *atoms, const uint32_t *blocks_of_atoms, Profile *profile,
                    Packed *counts);
