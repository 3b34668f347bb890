// Where a module's functions and PLT stubs start, so that a jump can be told from a tail call. Read from the file as it
// is mapped, since it may be gone by the time that its code runs.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/address.h"

typedef struct Bounds Bounds;

// The file's `offset` is mapped at `start`. With no descriptor, the whole image is there. The caller frees the result.
// NULL if the file is not ELF.
Bounds *bounds_read(int descriptor, TargetAddress start, uint64_t offset);

// The start of the function that holds the address, or 0 if nothing says. All take NULL.
TargetAddress bounds_function(const Bounds *bounds, TargetAddress address);
// Where the next function after the address starts, or 0.
TargetAddress bounds_next(const Bounds *bounds, TargetAddress address);
bool bounds_in_plt(const Bounds *bounds, TargetAddress address);
