// glibc keeps its main arena among a file's variables. The arena points to free chunks, whose headers overlap the block
// before, and to some that have since become part of a block. None of that keeps a block alive.
#pragma once

#include "base/ranges.h"

// Empty if the data holds none.
AddressRange glibc_arena_find(AddressRange data);
