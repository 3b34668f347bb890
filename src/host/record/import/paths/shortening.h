// For a run with more paths than a profile may have, or deeper ones. The costliest stay whole. Each of the rest hangs
// from its nearest very costly caller, under a marker, by its innermost frames.
#pragma once

#include "import/paths/correcting.h"

enum { SHORTENED_FRAMES = 6, MAX_WHOLE_DEPTH = PATHS_MAX_DEPTH - SHORTENED_FRAMES - 2 };

// The paths so far, and the instructions of each.
typedef struct {
  Trie trie;
  VECTOR(uint64_t) weights;  // by node; those at the end may be missing
} WeighedPaths;

// Leaves at most so many of the costliest. What the others cost stays with their callers.
void weighed_paths_prune(WeighedPaths *paths, size_t count);

typedef struct {
  Folding *folding;
  Trie *result;        // at first, the paths that stay whole
  size_t whole_count;  // of those
  bool *is_anchor;     // for each of them
  size_t room;         // for the others, before they get fewer frames
  uint64_t shortened_instructions;
  Correcting correcting;

  Shortened in_hand;
  VECTOR(struct Fate) fates;  // by node of its whole trie
} Shortening;

// Takes over the weights, and goes on to add to the trie.
Shortening shortening_new(Folding *folding, WeighedPaths *whole, size_t max_paths);
// Also waits for the last corrections.
void shortening_free(Shortening *shortening);

// Does as `gather` does, with the nodes of the result. Adds to the profile's corrections.
void shortening_gather(Shortening *shortening, Gathering *gathering, const Generation *generation, ChargeTaker *take,
                       void *context);
