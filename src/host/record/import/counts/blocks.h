// Makes a profile's canonical blocks, and restates the ledger's counts in terms of them.
#pragma once

#include "import/counts/ledger.h"
#include "import/names/functions.h"

// Adds the blocks, with the functions and modules that they need, and sets the modules' indexes by space. Sets
// counts[i] to the packed block counts of the ledger's scope i, and frees the pieces and their counts.
void blocks_export(Ledger *ledger, Functions *functions, uint32_t *modules, Packed *counts);
