// What a reproducible run could not hold still.
#pragma once

#include "engine/process.h"

static inline bool steady_is_noted(RawVariation variation) {
  return __atomic_load_n(&raw.header->steady.variations, __ATOMIC_RELAXED) >> variation & 1;
}

// Tells the profile of something that could differ in another run.
static inline void steady_note(RawVariation variation) {
  if (!steady_is_noted(variation)) __atomic_fetch_or(&raw.header->steady.variations, 1U << variation, __ATOMIC_RELAXED);
}
