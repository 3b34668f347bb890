// The measure of time: it drives each thread's timers from the events of the call paths. Add it before those.
#pragma once

#include "engine/measure.h"

// Also makes it the observer of paths.
const Measure *times_measure(void);
