// One made-up processor for each level, the same on every host. It has the level's features and FSGSBASE, which the
// engine needs of every host, and no others.
#pragma once

#include <stdint.h>

#include "base/cpu_level.h"

typedef struct {
  uint32_t eax, ebx, ecx, edx;
} Cpuid;

// The least stack for a signal handler: enough for the largest frame of any host.
enum { MODEL_SIGNAL_STACK_BYTES = 12 << 10 };

Cpuid model_cpuid(CpuLevel level, uint32_t leaf, uint32_t subleaf);
// XCR0.
uint32_t model_vector_features(CpuLevel level);
