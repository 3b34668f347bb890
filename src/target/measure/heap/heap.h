// The measure of the heap: follows the calls of allocators, and charges each block to the call path that made it.
//
// RAW_OPTION_HEAP turns it on, and needs RAW_OPTION_PATHS.
#pragma once

#include "engine/measure.h"
#include "measure/heap/observer.h"

const Measure *heap_measure(void);
