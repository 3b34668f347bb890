// Guesses at the profile's functions from the binaries alone, so that paths can be folded before those are known.
#pragma once

#include "import/names/functions.h"

// What folding needs to know of a function.
typedef struct {
  uint64_t address;
  uint32_t parent;  // of a cold part, or PROFILE_NONE
  bool is_cold;
  bool starts_at_address, is_in_perf_map;
} Outline;

// Of the exported function at a location.
Outline outline_of(const Functions *functions, uint32_t index, Location location);

// Start with a zeroed one, and set `spaces`.
typedef struct {
  const Spaces *spaces;
  VECTOR(struct Guess) all;
  Map numbers, trust;  // by a binary's function, and by space
  bool is_beside;      // another thread is using the binaries
  bool has_failed;
} Guesses;

// Like functions_find_exported, but the result is the number of a guess.
uint32_t guesses_find(Guesses *guesses, Location location, uint64_t *address);
Outline guesses_outline(const Guesses *guesses, uint32_t guess);
// Once the spaces are settled, and before another thread uses their binaries.
void guesses_go_beside(Guesses *guesses);
// The exported function for each guess, or NULL if any was wrong. The caller frees the result.
uint32_t *guesses_confirm(const Guesses *guesses, Functions *functions);
void guesses_free(Guesses *guesses);
