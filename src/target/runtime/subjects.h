// The things that a plan says to time, as the timers know them.
#pragma once

#include "runtime/timers.h"

// Fills in one subject for each of the plan's, which must be sound and outlive them. `bias` is an address, less its
// offset in the file.
void subjects_make(const RawPlan *plan, uint32_t mapping, uint64_t bias, Subject *subjects);
// The subject of the plan's mark at this offset, or NULL.
const Subject *subjects_at_mark(const RawPlan *plan, const Subject *subjects, uint64_t offset);
