// The chains of latency in straight-line code, and in a lap of a loop.
#pragma once

#include "base/vector.h"
#include "x86/data_flow.h"

typedef struct {
  DataFlow flow;
  uint64_t address;
  uint32_t block;
  // Set by chains_follow_lap.
  uint32_t critical_cycles;  // its part in the longest chain
  bool is_chained;           // it loads from an address that depends on what it loaded in an earlier lap
} ChainStep;

typedef VECTOR(ChainStep) ChainSteps;

static inline bool step_loads(const DataFlow *flow) { return flow->reads_memory || flow->action == DATA_POPS; }
static inline bool step_stores(const DataFlow *flow) { return flow->writes_memory || flow->action == DATA_PUSHES; }

// The cycles of the longest chain, with all operands ready at the start and every access a hit.
uint32_t chains_longest(const ChainSteps *steps);
// The cycles that loads wait because they overlap a store that does not hold all their bytes.
uint32_t chains_stalls(const ChainSteps *steps);
// The cycles by which the longest chain grows in each lap, in hundredths.
uint64_t chains_follow_lap(ChainSteps *steps);
