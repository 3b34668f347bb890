// What the call paths get wrong about each call where some of them are shortened. Adding these to sums over the nodes
// makes the calls and instructions of every function and call site exact again.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

// Each figure is a difference, modulo 2^64.
typedef struct {
  uint32_t outer;  // an edge to the caller's frame; 0 where a thread began
  uint32_t edge;
  uint64_t calls, nested_calls;
  uint64_t instructions, inclusive;  // of the nodes that are not nested
  uint64_t of_guest;                 // the inclusive instructions of those that are a guest's calls
} Correction;

// A zeroed one is empty.
typedef struct {
  VECTOR(Correction) all;
  Map numbers;
} Corrections;

// `sign` is 1 or -1.
void corrections_add(Corrections *corrections, Correction more, uint64_t sign);
// Adds a row for those that are not zero.
void corrections_store(Profile *profile, uint32_t scope, const Corrections *corrections);

// Sums those of some scopes, as paths_open chooses them. Any that names an edge beyond the count is left out.
Corrections corrections_open(const Profile *profile, const bool *scopes, size_t edge_count);
void corrections_free(Corrections *corrections);

void correction_pack(Packer *packer, const Correction *correction);
bool correction_unpack(Unpacker *unpacker, Correction *correction);
