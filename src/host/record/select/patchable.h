// What the rules need to know to tell whether a function can be patched.
#pragma once

#include "select/patch.h"
#include "select/survey.h"

// The function's instructions, borrowed until the next call. The caller may change their probes.
PatchLayout *patchable_layout(Survey *survey, const Candidate *candidate);
// Whether it is entered in the middle, or goes on in the middle of another.
bool patchable_overlaps(Survey *survey, Candidate *candidate);
// How its calls can be timed. Unless that is with jumps, sets `reason`.
PatchFit patchable_fit(Survey *survey, const Candidate *candidate, Error *reason);
// For the agent's own few probes, in functions of the C library that no distant code enters in the middle.
void patchable_trust_far_branches(Survey *survey);
bool patchable_allows_traps(const Survey *survey, bool for_loops);
void patchable_free(Survey *survey);
