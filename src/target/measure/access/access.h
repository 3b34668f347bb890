// The measure of memory accesses, which serves --data and the plug-ins. It needs RAW_OPTION_PATHS.
#pragma once

#include "engine/measure.h"

// Loads the plug-ins, and turns on RAW_OPTION_HEAP if objects are wanted. Add the result after the measure of regions
// and before that of paths, and ACCESS_INSERTS as well.
const Measure *access_measure(void);
