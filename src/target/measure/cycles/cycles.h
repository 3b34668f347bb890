// The measure of --cycles: simulates each thread's core, and counts its misses and its work in the kernel. What those
// cost, and what the instructions themselves do, is worked out after the run.
//
// It needs call paths.
#pragma once

#include "engine/measure.h"

const Measure *cycles_measure(void);
// Empties the thread's caches and the last level. Needs the engine lock.
void cycles_empty_caches(Thread *thread);
