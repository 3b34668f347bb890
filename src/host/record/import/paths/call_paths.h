// Puts the call trees of all threads into the profile, as one tree with counts for each scope.
#pragma once

#include "import/counts/ledger.h"
#include "import/names/functions.h"
#include "import/paths/trees.h"
#include "import/warnings.h"
#include "profile/paths.h"

// Merges trees before the profile's functions and scopes are known, on guesses at those. If one turns out to be wrong,
// the export starts again, so the result is the same either way. All of these accept NULL.
typedef struct Merger Merger;

// NULL if the run is not of a kind that can be guessed.
Merger *call_paths_new(Trees *trees, Functions *functions);
// For a generation that is packed or settled, and whose `is_last` is set.
void call_paths_merge_early(Merger *merger, Generation *generation);
// For one that is still growing, as in gathering.h. The first returns whether there is anything for the second to do,
// and the second whether there is much more.
bool call_paths_copy_ahead(Merger *merger, const Generation *generation);
bool call_paths_place_ahead(Merger *merger, const Generation *generation);
size_t call_paths_count(const Merger *merger);  // so far
// Once the trees are closed and the spaces settled, merges the rest in another thread. Until the export, the caller
// may read the spaces and the raw file, but must leave the trees alone and locate nothing.
void call_paths_merge_beside(Merger *merger);
void call_paths_free(Merger *merger);

// Does nothing unless the run recorded paths. The profile must have its scopes, in the order of the ledger's. Each
// scope's paths then add up to exactly its instructions. Frees `early`. Returns what paths_open would.
Paths call_paths_export(Merger *early, Trees *trees, const Ledger *ledger, Functions *functions, Warnings *warnings);
