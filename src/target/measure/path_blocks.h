// The measure of blocks per call path. It needs the measure of paths.
#pragma once

#include "engine/measure.h"

// A block is counted before the measure of regions can cut it, and an emulated instruction once that has chosen its
// region. So add the first before that measure, and the second after it.
extern const Measure PATH_BLOCKS, PATH_EMULATIONS;
