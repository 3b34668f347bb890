// --data with --cycles: charges misses to objects. The heap's blocks must be applied as they come.
#pragma once

#include "base/machine.h"
#include "engine/thread.h"

// Needs the engine lock.
void misses_start(void);
// Of an instruction, to the object at an address. It takes the lock itself.
void misses_charge(Thread *thread, TargetAddress instruction, uint32_t mapping, TargetAddress address, Events events);
