// Keeps the engine's memory out of the target's limits on address space and data. The target sees the limits that it
// set; the kernel has those plus what the engine took. All of this needs the engine lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "raw/launch.h"

// The resource of each of LaunchLimits.
extern const int LIMIT_RESOURCES[LAUNCH_LIMITS];

// Pass the result of a call that maps `size` bytes for the engine. Returns false if room was made and the call is to be
// made again.
bool limits_charge(long result, size_t size);
// Mappings that limits_charge gives up, from the end, when the kernel allows no more. `size` is a multiple of 64 KiB.
void limits_keep_spares(uint8_t *start, size_t size);

// Puts the target's limits in force, with room for the engine.
void limits_apply(const LaunchLimits *limits);
// The same with no room, for a program about to run natively. The hard limits cannot be raised again.
void limits_apply_exactly(const LaunchLimits *limits);

// Whether a mapping that the program was refused might have fitted but for the engine. So it is under a limit that was
// set before census started, which the two share.
bool limits_may_have_refused(size_t size);
