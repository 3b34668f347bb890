// Tunes malloc for importing, and for reading large profiles.
#pragma once

#include <stddef.h>

// From here on, malloc keeps the memory that this process frees.
void malloc_tuning_apply(void);
// Faults in this much free memory now, so that later steps need not.
void malloc_tuning_warm(size_t size);
