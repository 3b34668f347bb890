// The measure of predicates: how often each conditional move and REP instruction had a true condition.
#pragma once

#include "engine/measure.h"

extern const Measure PREDICATES;
