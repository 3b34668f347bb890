// Which indirect jump a piece of code seems to belong to.
#pragma once

#include "query/loops/graph.h"

// For each node, the unresolved jump whose switch statement it soonest leaves or comes back to, or PROFILE_NONE. The
// caller frees the result.
uint32_t *affinity_find(const RunGraph *graph);
