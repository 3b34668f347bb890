// The things that a plan says to time, as the timers know them.
#pragma once

#include "runtime/timers.h"

// Fills in one timeable for each of the plan's, which must be sound and outlive them. `bias` is an address, less its
// offset in the file.
void timeables_make(const RawPlan *plan, uint32_t mapping, uint64_t bias, Timeable *timeables);
// The timeable of the plan's mark at this offset, or NULL.
const Timeable *timeables_at_mark(const RawPlan *plan, const Timeable *timeables, uint64_t offset);
