// The loops that were found in a run.
#pragma once

#include "query/filter.h"

// Loops with one head count as one.
typedef struct {
  uint32_t head;    // the block where each lap starts, or for a computed goto the first block that dispatches
  uint32_t test;    // the block whose last instruction decides whether to go round; else the head
  uint32_t parent;  // an earlier loop, or PROFILE_NONE
  uint32_t depth;   // 1 is outermost
  uint64_t entries;
  uint64_t iterations;
  uint64_t head_executions;  // above `iterations` by the times that a test at the top failed
  bool is_estimated;         // its shape rests on a guess about where a jump or an exception went
} RunLoop;

typedef struct {
  VECTOR(RunLoop) all;
  uint32_t *of_blocks;  // the innermost loop that holds each of the profile's blocks, or PROFILE_NONE
  BlockCount *counts;   // of each block in the selection's scopes, whatever its function
} RunLoops;
