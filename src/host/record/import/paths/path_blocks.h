// Blocks per call path: the raw file's stretches of code, restated as the profile's blocks and nodes.
#pragma once

#include "import/names/functions.h"
#include "import/paths/trees.h"

typedef struct {
  uint64_t offset;  // of its first item
  uint32_t count, tree, log;
} StretchPart;

// A zeroed one is empty.
typedef VECTOR(StretchPart) StretchParts;

void path_blocks_add(StretchParts *parts, uint32_t log, uint64_t offset, const RawStretches *record);
// The call paths must have been exported.
void path_blocks_export(const StretchParts *parts, const Trees *trees, Functions *functions);
