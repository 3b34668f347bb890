// What every cmocka test includes: cmocka with the headers that must precede it, and seeded random numbers.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// The next number of a SplitMix64 sequence. Any seed will do.
static inline uint64_t random_next(uint64_t *seed) {
  uint64_t value = *seed += 0x9e3779b97f4a7c15u;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9u;
  value = (value ^ (value >> 27)) * 0x94d049bb133111ebu;
  return value ^ (value >> 31);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t bound) { return random_next(seed) % bound; }
