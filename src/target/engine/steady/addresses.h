// Chooses the address of every mapping, so that the kernel's random choices never reach the program.
#pragma once

#include "base/ranges.h"
#include "engine/linux/syscall.h"

// For what the loader maps.
void addresses_add(TargetAddress start, size_t size);
// Maps the engine's stand-in for the vDSO, and returns it; or 0.
TargetAddress addresses_map_vdso(void);
// Maps a stack that grows down from the address returned, with at least `size` bytes above it. 0 on failure.
TargetAddress addresses_map_stack(size_t size);

// Whether the program has memory there. Needs the engine lock.
bool addresses_are_used(AddressRange range);

SyscallHandler addresses_mmap, addresses_munmap, addresses_mremap, addresses_shmat, addresses_shmdt, addresses_brk;
