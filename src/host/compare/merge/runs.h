// Merges what profiles say of their runs as a whole: ranks, command, options, parameters, warnings and status.
#pragma once

#include "compare/merge/merger.h"

typedef struct Runs Runs;

Runs *merge_runs_new(Merger *merger, size_t part_count);
void merge_runs_free(Runs *runs);

// For each part in turn, in the first pass. Fails if it cannot be merged with those before it.
bool merge_runs_learn(Runs *runs, const Part *part, Error *err);
// Numbers the ranks, and completes the result's run. Returns the parts' positions by rank; the caller frees the result.
size_t *merge_runs_settle(Runs *runs);
// Fills in the part's `ranks`. False if it is not the run that it was in the first pass.
bool merge_runs_number_ranks(const Runs *runs, Part *part);
