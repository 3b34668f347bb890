// What a reproducible run could not hold still.
#pragma once

#include "engine/process.h"

// Tells the profile of something that could differ in another run.
static inline void steady_note(RawVariation variation) {
  uint32_t *noted = &raw.header->steady.variations, bit = 1U << variation;
  if (!(__atomic_load_n(noted, __ATOMIC_RELAXED) & bit)) __atomic_fetch_or(noted, bit, __ATOMIC_RELAXED);
}
