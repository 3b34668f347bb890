// Blocks per call path: the raw file's stretches of code, restated as the profile's blocks and nodes.
#pragma once

#include "import/names/functions.h"
#include "import/paths/trees.h"
#include "import/warnings.h"
#include "raw/stretches.h"

// A zeroed one is empty.
typedef struct {
  VECTOR(struct StretchGroup) groups;
  VECTOR(struct GroupMember) members;
  Map group_numbers;  // by id
  VECTOR(struct RowRecord) records;
  Map packed;  // the ids of live rows that mean nothing
} PathStretches;

void path_blocks_add(PathStretches *stretches, uint32_t log, uint64_t offset, const RawStretches *record);
// The call paths must have been exported.
void path_blocks_export(PathStretches *stretches, const Trees *trees, Functions *functions, Warnings *warnings);
void path_blocks_free(PathStretches *stretches);
