// The three kinds of address. Code in the cache is reached through ordinary pointers.
#pragma once

#include <stdint.h>

// An address in the running program.
typedef uint64_t TargetAddress;

// An address as an ELF file states it, before any load offset.
typedef uint64_t ElfAddress;

// An address in the code cache.
typedef uint8_t *CacheAddress;
