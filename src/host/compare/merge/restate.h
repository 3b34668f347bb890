// Puts in the result's terms what the schema cannot: the indexes inside blobs, and the nodes of call paths.
#pragma once

#include "compare/merge/merger.h"
#include "profile/contexts.h"

// `row` is a copy of the part's row `index`, and its references are the result's already. New blobs go in the part's
// arena.
typedef void Restate(Merger *merger, Part *part, void *row, size_t index);

Restate restate_process, restate_region, restate_tally, restate_scope, restate_path_blocks, restate_path_corrections,
    restate_events, restate_timer, restate_trace, restate_heap_site, restate_bad_free, restate_heap_trace,
    restate_object;

// Appends the part's contexts and charges, once all its tables have been carried.
bool restate_contexts(Merger *merger, Part *part, Contexts *all, Error *err);
