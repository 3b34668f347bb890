// The measure of memory accesses, which serves --data and the plug-ins. It needs call paths.
#pragma once

#include "engine/measure.h"

// Loads the plug-ins, and turns on plan.heap if objects are wanted. Add the result after the measure of regions
// and before that of paths, and ACCESS_INSERTS as well.
const Measure *access_measure(void);
