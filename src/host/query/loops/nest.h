// The loops of one family's graph, with their entries and iterations.
#pragma once

#include "query/loops/graph.h"
#include "query/loops/run_loops.h"

// The graph must be complete, and weighed by the counts that the loops are to have.
void nest_add_loops(const RunGraph *graph, RunLoops *loops);
