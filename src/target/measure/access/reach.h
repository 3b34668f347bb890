// The accesses that inserted code cannot work out by itself: those of REP, masked and scattered instructions, and a few
// more. One callout looks at the registers before the instruction, and another appends the records after it.
#pragma once

#include "engine/callout.h"
#include "measure/access/pending.h"

// Both take a reference to a Step.
Callout reach_before, reach_after;
// The thread has left the cache between the two. A REP instruction may be partly done.
void reach_cut(Thread *thread);
// Where the instruction would reach with the registers as they are; for a REP instruction, in one repetition.
void reach_find_pieces(Thread *thread, const Accesses *accesses, Pieces *pieces);
// Needs the engine lock, and must come before any of those.
void reach_prepare(const Accesses *accesses);
