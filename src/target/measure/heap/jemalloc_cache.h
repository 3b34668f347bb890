// In each thread's variables, jemalloc remembers which parts of the address space the thread has used. A part's key is
// its first address, where any block may happen to lie.
#pragma once

#include <stdbool.h>

#include "base/address.h"

// The word at that place must be readable.
bool jemalloc_cache_has_key_at(TargetAddress place);
