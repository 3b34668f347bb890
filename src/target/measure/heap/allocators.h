// Which functions are allocators. `record` says, once for each file. All of this needs the engine lock.
#pragma once

#include "engine/code_map.h"
#include "raw/heap.h"

// NULL unless one starts at the address. The result is in the engine's heap, and stays there.
const RawAllocator *allocators_at(TargetAddress address, const CodeSpan *span);

// Whether the mapping with this id is the code of a library like jemalloc.
bool allocators_fill_mapping(uint32_t mapping);
// So far, in this address space.
bool allocators_are_found(void);
// Counts those of a mapping that has been asked about, perhaps by an earlier process, among this one's.
void allocators_take_up(uint32_t mapping);
