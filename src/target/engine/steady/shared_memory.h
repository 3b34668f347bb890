// Knows shared memory by what it is a mapping of, so that a futex in it is one futex at whatever address it is mapped.
#pragma once

#include "base/ranges.h"
#include "engine/linux/syscall.h"

// Follows a call of mmap, mremap, shmat or munmap that has mapped or unmapped these pages.
void shared_memory_follow(const Syscall *call, AddressRange pages);

// The same for the same byte in every process of the run; or 0 if the memory is private.
uint64_t shared_memory_key(TargetAddress address);
