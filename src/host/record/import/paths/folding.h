// Builds a tree of the profile's edges from the engine's steps, one node at a time.
//
// The engine sees addresses and the unwind table. With symbols at hand, this folds away what a reader would not call a
// frame: direct recursion, cold parts, jumps within a function, and the detours through the dynamic linker and a
// runtime's stubs.
#pragma once

#include "base/trie.h"
#include "import/paths/guesses.h"
#include "import/paths/trees.h"
#include "profile/paths.h"

// What one of the engine's steps means.
typedef struct {
  uint32_t edge;    // in Folding.paths
  uint32_t callee;  // that edge's
  uint8_t kind;     // StepKind
  bool to_entry;    // as far as is known
  bool to_cold_part;
  bool binds;          // it is the dynamic linker's jump to a function that it has just looked up
  bool relays;         // it is the jump by which a runtime's stub hands a call on
  bool switches_tier;  // that stub is one that a function calls to go on in faster code
} Transfer;

typedef struct {
  const Trees *trees;
  Functions *functions;
  Guesses *guesses;  // if set, they stand for the functions
  Paths paths;       // only its edges
  Map edge_numbers;
  VECTOR(Transfer) transfers;  // by Trees.steps

  Trie *trie;  // its labels are edges
  uint32_t max_depth;
  bool was_too_deep;  // so some nodes were left in their callers
} Folding;

// A node of the trie.
typedef struct {
  uint32_t node, function, depth;
} FoldedFrame;

// Where a node of the engine's goes.
typedef struct {
  FoldedFrame frame;  // takes its instructions and its children
  uint32_t called;    // takes its calls; 0 if they are no calls
  uint32_t marker;    // counts its calls as well; or 0
} Placement;

// The functions must have been exported, unless the caller sets guesses. It sets the trie and its depth.
Folding folding_new(const Trees *trees, Functions *functions);
// Puts the function that each guess stands for in its place.
void folding_rename(Folding *folding, const uint32_t *functions);
// Lets more nodes be placed after that.
void folding_resume(Folding *folding);
void folding_free(Folding *folding);

// `parent` is the frame of the node's parent.
Placement folding_place(Folding *folding, FoldedFrame parent, uint32_t step);
// An edge with no site and no callee. That of the kind EDGE_START stands for code whose path is not known.
uint32_t folding_marker(Folding *folding, EdgeKind kind);
