// The value of --allocator: functions with commas between, each a name and the roles of its arguments.
//
//   pool_alloc(_, size), pool_free(_, pointer)
//
// Without roles, the first is taken to be like malloc, the second like free and the third like realloc.
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "raw/heap.h"

// Reads the function at `*text`, whose `position` counts from 0. Cuts the text up, and moves `*text` to the next
// function, or to NULL. `places` is as in RawAllocator, and must be zeroed.
bool allocator_parse(char **text, size_t position, const char **name, uint8_t places[RAW_HEAP_ROLES], Error *err);
