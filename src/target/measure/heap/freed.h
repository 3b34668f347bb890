// Which words of the program's own memory have been in a freed block, as those of an allocator that works in a
// variable may. What they hold keeps nothing alive. All of this needs the engine lock.
#pragma once

#include "base/ranges.h"

void freed_add(AddressRange block);
bool freed_has(uint64_t address);
