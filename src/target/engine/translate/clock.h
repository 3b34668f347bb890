// Adds up instructions as they run: in Thread.clock, and in the running node of the call tree.
//
// Only counted arcs add to it, each the length of the cycle that it closes. So it is right wherever control is outside
// the unit, and each point says what is owed there.
#pragma once

#include "engine/process.h"
#include "engine/translate/graph.h"

// Any number of measures may ask for Thread.clock, before the program starts.
static inline void clock_keep(void) { run.keeps_clock = true; }
static inline bool clock_is_planned(void) { return run.keeps_clock || run.follows_calls; }

// For instructions that no inserted code adds.
void clock_add(Thread *thread, int64_t instructions);

// Sets each counted arc's `instructions` and each block's `owed`.
void clock_plan(Graph *graph);

// Brings the clock up to date for a thread that leaves a unit `distance` bytes into a point.
void clock_settle(Thread *thread, const Unit *unit, const Point *point, size_t distance);
