// Builds the profile's tree from the engine's, one node at a time.
//
// The engine sees addresses and the unwind table. With symbols at hand, this folds away what a reader would not call a
// frame: direct recursion, cold parts, jumps within a function, and the detour through the dynamic linker.
#pragma once

#include "base/trie.h"
#include "import/names/functions.h"
#include "import/paths/trees.h"
#include "profile/paths.h"

// What one of the engine's edges means.
typedef struct {
  uint32_t edge;    // in Folding.paths
  uint32_t callee;  // that edge's
  uint8_t kind;     // RawEdgeKind
  bool to_entry;    // as far as is known
  bool to_cold_part;
  bool binds;  // it is the dynamic linker's jump to a function that it has just looked up
} Transfer;

typedef struct {
  uint32_t function;
  uint32_t depth;
} FoldedFrame;

typedef struct {
  const Trees *trees;
  Paths paths;  // only its edges
  Map edge_numbers;
  Transfer *transfers;         // by Trees.edges, plus one
  Trie trie;                   // its labels are edges
  VECTOR(FoldedFrame) frames;  // by node of the trie
} Folding;

// Where a node of the engine's goes. Each is a node of the trie.
typedef struct {
  uint32_t frame;   // takes its instructions and its children
  uint32_t called;  // takes its calls; 0 if they are no calls
  uint32_t marker;  // counts its calls as well; or 0
} Placement;

// The functions must have been exported.
Folding folding_new(const Trees *trees, Functions *functions);
void folding_free(Folding *folding);

// The index in `transfers` for an edge's id.
uint32_t folding_find_transfer(const Folding *folding, uint32_t edge);
// `parent` is the frame of the node's parent.
Placement folding_place(Folding *folding, uint32_t parent, const Transfer *transfer);
// The frame for instructions whose path is not known.
uint32_t folding_unknown(Folding *folding);
