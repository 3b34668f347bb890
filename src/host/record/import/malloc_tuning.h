// Tunes malloc for importing, and for reading large profiles.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// From here on, malloc keeps the memory that this process frees.
void malloc_tuning_apply(void);
// Faults in this much free memory now, so that later steps need not. False if that is too much to be used again.
bool malloc_tuning_warm(size_t size);
// Returns the free memory to the kernel, before steps whose blocks are too large to fit in it.
void malloc_tuning_give_back(void);
