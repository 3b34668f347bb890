// The loops of a run: cycles in the code that ran, found from the profile's blocks and counts.
#pragma once

#include "query/loops/run_loops.h"

// The loops are those of the whole run, and their counts are those of the selection's scopes. Only loops that touch
// the selection's functions are looked for. Where a function has several indirect jumps, their tables are read from
// its binary, if that is still there and has the same build id.
RunLoops run_loops_find(const Profile *profile, const Selection *selection);
void run_loops_free(RunLoops *loops);
