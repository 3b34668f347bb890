// Follows the binaries that the process loads and unloads.
#pragma once

#include "agent/module.h"

// Both need the lock.

// Patches what has been loaded and has a plan, and forgets what has been unloaded.
void modules_update(void);
// Takes on a rewritten file.
void modules_adopt(RawLink *link);

void modules_free(void);
