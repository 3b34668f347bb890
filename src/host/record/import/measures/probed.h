// A run with probes has calls and times, but no blocks to say which threads and functions ran.
#pragma once

#include "import/counts/ledger.h"
#include "import/names/functions.h"
#include "import/paths/trees.h"

// Gives each thread that has a tree a scope. Call it before the ledger is closed.
void probed_add_scopes(Trees *trees, Ledger *ledger);
// Marks the spaces that have probes as having run. Call it before they are settled.
void probed_mark_spaces(const Trees *trees, const Pieces *pieces, Spaces *spaces);
// Claims the functions that were called, and those whose blocks have counters. The spaces must be settled.
void probed_claim_functions(const Trees *trees, const Pieces *pieces, Functions *functions);
// Says where each timed loop lies, and adds the options of a rewritten file. Call it last.
void probed_finish(const RawHeader *header, Functions *functions);
