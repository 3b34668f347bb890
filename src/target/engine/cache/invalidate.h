// Drops units whose code has changed or gone. All of this needs the engine lock.
//
// A dropped unit's memory stays until the next flush. No thread enters it again, and those inside leave it by the end
// of their lap.
#pragma once

#include "engine/cache/unit.h"

void invalidate_unit(Unit *unit);
void invalidate_range(TargetAddress start, TargetAddress end);
// Does now what the next of those would have to do for all units so far.
void invalidate_prepare(void);
void invalidate_everything(void);
// Whether so many units were dropped that a flush is worth translating the rest again.
bool invalidate_has_left_waste(void);
void invalidate_forget(void);
