// Whether a run's counts mean anything, alone and beside another's.
#pragma once

#include "compare/diff/costs.h"

enum { ANY_EXIT_STATUS = -1 };

// False, with the cause in `why`, if the run crashed, is incomplete, counted nothing or had another exit status.
bool run_is_sound(const Profile *profile, int exit_status, Error *why);

// False, with the cause in `why`, if the filters left nothing.
bool costs_are_some(RunCosts *costs, Error *why);

static inline RecordingPlan run_plan(const RunCosts *run) {
  return recording_plan_read(run->options.items, run->options.count);
}

// False, with the cause in `why`, if it is a merge of ranks that are not comparable with each other.
bool ranks_are_alike(const RunCosts *costs, Error *why);

// False, with the differences in `why`, unless both had one CPU level and the same measuring options, in any order.
bool runs_are_comparable(const RunCosts *old, const RunCosts *new, Error *why);
