// Works out what shortening has changed of each call's figures, and adds that to the profile's corrections. It does so
// in another thread, while the next generation is shortened.
#pragma once

#include "base/job.h"
#include "import/paths/gathering.h"

// One generation, before and after. Each child of either root is a scope's.
typedef struct {
  Trie whole, brief;
  uint32_t *in_brief;       // for each node of `whole`
  VECTOR(Count) charges;    // by those
  VECTOR(uint32_t) scopes;  // of the roots' children, in order
} Shortened;

void shortened_free(Shortened *shortened);

// Start with a zeroed one, and set the profile. Its corrections and its spill are in use until correcting_finish.
typedef struct {
  Profile *profile;
  Paths paths;       // only its edges
  uint32_t *outers;  // by function: the one edge that stands for all to it
  Shortened in_hand;
  Job job;
} Correcting;

// Takes over the generation. `paths` has the edges so far.
void correcting_add(Correcting *correcting, Shortened generation, const Paths *paths);
void correcting_finish(Correcting *correcting);
