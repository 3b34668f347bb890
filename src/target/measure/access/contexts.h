// Handles for instructions on call paths. Each pair of a path and a window of code has a chunk of handles, one for each
// byte, so a context takes no memory of its own. All of this needs the engine lock.
#pragma once

#include "measure/access/records.h"

// The paths of one thread's tree. They outlive it.
typedef struct {
  const Tree *tree;  // NULL while it is being replaced
  VECTOR(uint32_t) of_nodes;
  struct {
    NodeOffset node;
    InstructionNumber window;
    CensusContext chunk;
  } latest;
} TreePaths;

CensusContext contexts_at(TreePaths *paths, NodeOffset node, InstructionNumber place);
// Starts to load what that will need.
void contexts_prefetch(const TreePaths *paths, NodeOffset node);
// Where the node's function was entered.
CensusContext contexts_entry(TreePaths *paths, NodeOffset node);

// 0 for a handle that was never given out.
InstructionNumber contexts_place(CensusContext context);
// The id of its RawContext, which is written if need be; 0 for none.
uint32_t contexts_record(CensusContext context);
