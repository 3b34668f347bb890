// Puts the heaps of the raw file into the profile, with their sites and kept calls.
#pragma once

#include "import/paths/trees.h"
#include "import/tasks.h"
#include "raw/heap.h"

// Where a RawHeap or RawHeapItems is. They are read last of all, since they keep changing.
typedef struct {
  uint64_t offset;
  uint32_t size;
} HeapPart;

// A zeroed one is empty.
typedef struct {
  VECTOR(HeapPart) heaps, items;
} Allocations;

void allocations_add(Allocations *allocations, uint64_t offset, const RawRecord *record);
// The profile must have its scopes, in the order of the ledger's, and its paths.
void allocations_export(const Allocations *allocations, const Trees *trees, const Tasks *tasks, Profile *profile,
                        Warnings *warnings);
void allocations_free(Allocations *allocations);
