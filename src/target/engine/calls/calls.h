// The service that follows calls: every instruction is charged to a node of its thread's call tree. Measures ask
// shadow.h which that is, and may watch functions through watchers.h.
#pragma once

#include "engine/thread.h"

// Any number of measures may ask for it, before the program starts.
void calls_follow(void);
// The engine calls this once all the measures are added, so that the service hears of each event after them.
void calls_begin(void);

// For a measure that needs its nodes in the thread's new region before the service has heard of that. Doing it twice
// changes nothing.
void calls_change_region(Thread *thread, bool at_entry);

// Goes on in the next generation of the tree. Needs the engine lock.
void calls_renew(Thread *thread);
