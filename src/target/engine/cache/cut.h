// A cut counts the threads that left a unit at one place, by no arc. All of this needs the engine lock.
#pragma once

#include "engine/cache/unit.h"

// Notes that the thread left the unit `distance` bytes into the point, and returns the target's address there.
TargetAddress unit_cut(Thread *thread, const Unit *unit, const Point *point, size_t distance);
void cuts_forget(void);
