// Completes a graph with the edges of indirect jumps and exceptions, whose targets a profile does not record.
#pragma once

#include "query/loops/tables.h"

// `counts` are the whole run's, by which the graph must have been weighed.
void indirect_add_edges(RunGraph *graph, TableReader *tables, const BlockCount *counts);
