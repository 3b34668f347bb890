// Work that a count of instructions does not see: that of system calls, and the repetitions of REP instructions.
#pragma once

#include "compare/diff/comparison.h"
#include "compare/gate/limits.h"

// For limits that all hold. Fails if they are on instructions alone, and that work rose by far more than they allow.
bool hidden_work_is_small(const Comparison *comparison, const Limits *limits, Error *err);
