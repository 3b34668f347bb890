// What is to be timed in the target's code, from the plans that `record` sends. All of this needs the engine lock.
#pragma once

#include "engine/code_map.h"
#include "runtime/timers.h"

// Timeables are never freed. The first question about a file waits for its plan.

// The timed function that starts at the address, or NULL.
const Timeable *timed_function_at(const CodeSpan *span, TargetAddress address);
// What control is in on reaching the instruction, if that may be something new; or NULL. See RawMark.
const Timeable *timed_mark_at(const CodeSpan *span, TargetAddress address);
