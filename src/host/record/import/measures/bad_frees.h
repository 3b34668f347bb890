// Decides which frees of blocks that were not live are the program's faults, and warns of those.
#pragma once

#include "import/warnings.h"

// As a thread ends, glibc frees once more each block in the thread's cache, and the cache itself. Those calls are
// dropped from the profile's bad frees and kept calls.
void bad_frees_review(Profile *profile, Warnings *warnings);
