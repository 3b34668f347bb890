// The measure of the heap: follows the calls of allocators, and charges each block to the call path that made it.
//
// plan.heap turns it on, and needs call paths.
#pragma once

#include "engine/measure.h"
#include "measure/heap/observer.h"

const Measure *heap_measure(void);
