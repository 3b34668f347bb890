// The part of a flow that goes round in circles.
#pragma once

#include <stdint.h>

#include "base/vector.h"

typedef struct {
  uint32_t from, to;
  uint64_t flow;
} FlowEdge;

typedef VECTOR(FlowEdge) FlowEdges;

// Takes cycles out of the edges' flows until none is left, and returns how many laps they made.
uint64_t flow_take_laps(FlowEdges *edges, uint32_t node_count);
