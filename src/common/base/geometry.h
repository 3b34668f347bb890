// The parts of the machine that --cycles models, and their sizes. See machine.h.
#pragma once

#include <stdint.h>

typedef enum { CACHE_L1I, CACHE_L1D, CACHE_L2, CACHE_LL, CACHE_TLB, CACHE_KINDS } CacheKind;

enum { MACHINE_MAX_WAYS = 32, MACHINE_MAX_FIRST_LINES = 8192, MACHINE_MAX_PRIVATE_LINES = 1 << 16 };

// A TLB's lines are pages. A cache that is left out has no ways.
typedef struct {
  uint32_t sets, ways, line_bits;
} CacheShape;

typedef struct {
  CacheShape caches[CACHE_KINDS];
  uint32_t prefetches, predicts;
  uint32_t modify_writes;  // an operand that is read and written misses as a write
} Geometry;
