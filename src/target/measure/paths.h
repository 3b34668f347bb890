// The measure of call paths: every instruction is charged to a node of its thread's call tree.
#pragma once

#include "engine/measure.h"
#include "measure/edges.h"
#include "measure/observers.h"

extern const Measure PATHS;
