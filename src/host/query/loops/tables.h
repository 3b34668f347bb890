// The edges that only a binary's jump tables and exception tables show.
#pragma once

#include "binary/flow/flow.h"
#include "query/loops/graph.h"

// It keeps one module open. Start with a zeroed one.
typedef struct {
  const ProfileModule *module;
  Binary *binary;  // NULL when the module's file is gone, or is not the one that ran
  FlowReader *reader;
  FlowGraph flow;
} TableReader;

// Adds the edges that lead to nodes with unexplained executions. False if the binary cannot be had.
bool tables_add_edges(TableReader *tables, RunGraph *graph);
void tables_close(TableReader *tables);
