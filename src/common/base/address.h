// The three kinds of address. Using one as another does not compile.
//
// The two that are numbers are 64-bit enumerations, so that they keep arithmetic. A sum is a plain number, which either
// accepts: that is how a load offset turns one into the other.
#pragma once

#include <stdint.h>

// An address in the running program.
typedef enum TargetAddress { TARGET_ADDRESS_MAX = UINT64_MAX } TargetAddress;

// An address as an ELF file states it, before any load offset.
typedef enum ElfAddress { ELF_ADDRESS_MAX = UINT64_MAX } ElfAddress;

// An address in the code cache.
typedef uint8_t *CacheAddress;
