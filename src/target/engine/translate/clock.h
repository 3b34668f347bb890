// Keeps Thread.clock: the instructions that have run since a measure last took them.
//
// Only counted arcs add to it, each the length of the cycle that it closes. So it is right wherever control is outside
// the unit, and each point says what is owed there.
#pragma once

#include "engine/measure.h"
#include "engine/process.h"
#include "engine/translate/graph.h"

static inline bool clock_is_kept(void) { return call_measure || run.plan.reproducible; }

// Sets each counted arc's `instructions` and each block's `owed`.
void clock_plan(Graph *graph);

// Brings the clock up to date for a thread that leaves a unit `distance` bytes into a point.
void clock_settle(Thread *thread, const Unit *unit, const Point *point, size_t distance);
