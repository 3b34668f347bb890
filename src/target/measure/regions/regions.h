// The measure of regions: it decides which of them each thread counts into, if any.
#pragma once

#include "engine/measure.h"

// Add it before any measure that keeps figures by region. Without triggers, it inserts nothing.
const Measure *regions_measure(void);
