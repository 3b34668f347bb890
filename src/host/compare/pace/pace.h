// Whether the clock decided how much work a run did. If so, slower code only runs fewer laps, and no count shows it.
#pragma once

#include "profile/profile.h"

typedef struct {
  uint64_t instructions;
  uint64_t readings;  // of the clock, by code through which the time cannot be followed, such as a script
  // By the program's own machine code. Where they could not be counted, each entry of a region stands for one.
  uint64_t own_readings;
  uint64_t own_time_outs;  // the same in threads that wait often. A thread may be of one kind in one run only.
} Pace;

// False, with the cause and the remedy in `why`, if the clock did. `scopes` has a flag for each scope.
bool pace_is_fixed(const Profile *profile, const bool *scopes, Pace *pace, Error *why);

// The same for what only shows beside an earlier run: it read the clock less often, and not just for a smaller job.
bool pace_is_kept(Pace old, Pace new, Error *why);
// Whether only an earlier run could tell.
bool pace_is_in_doubt(Pace pace);
