// --own-code on call paths: the frames of libraries are taken out, and their costs go to the nearest frame outside
// them.
#pragma once

#include "query/ownership.h"

// For each node, the one that is charged for it: itself if it is the user's, has code of a frame that `pinned` flags,
// starts a thread or is [truncated]. `pinned` may be NULL. The caller frees the result.
uint32_t *own_paths_owners(const Profile *profile, const Paths *paths, const bool *pinned);

// Hangs each node from the nearest one outside it that owns itself, at the call site that left that one. Nodes keep
// their numbers, so the others stay in the tree, as leaves.
void own_paths_shorten(Paths *paths, const uint32_t *owners);
