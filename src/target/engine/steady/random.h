// Random bytes that are the same in every run. Each thread has a stream of its own, seeded from its parent's.
#pragma once

#include "engine/linux/syscall.h"

// Scrambles a number. Only 0 gives 0.
uint64_t random_mix(uint64_t value);

uint64_t random_next(Thread *thread);
// The memory must be writable.
void random_fill(Thread *thread, void *bytes, size_t size);

SyscallHandler random_getrandom;
