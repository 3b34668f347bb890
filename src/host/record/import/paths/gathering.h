// Folds one generation after another into a trie, and settles their instructions against their scopes' flat counts.
#pragma once

#include "import/counts/ledger.h"
#include "import/paths/folding.h"
#include "import/paths/tree_reader.h"
#include "profile/counts.h"

// Where a cell of the generation in hand went.
typedef struct {
  FoldedFrame frame;
  uint32_t scope : 31;  // GATHER_NO_SCOPE if it went nowhere
  uint32_t is_folded : 1;
} Gathered;

enum { GATHER_NO_SCOPE = INT32_MAX };

typedef struct {
  uint32_t scope, node;
} ScopeRoot;

// Takes what a scope counted at a node of the trie.
typedef void ChargeTaker(void *context, uint32_t scope, Count count);

typedef struct {
  Trees *trees;
  Folding *folding;
  Map scope_numbers;  // by thread and region: an index plus one
  uint64_t *left;     // by scope: the instructions that no node has taken yet
  uint64_t calls;     // so far
  // If this is set, each scope's paths hang from a child of the root that has the label 0.
  bool keeps_scopes_apart;
  VECTOR(ScopeRoot) roots;  // those of the generation in hand

  TreeReader reader;
  VECTOR(Gathered) cells;
} Gathering;

// The profile must have its scopes, in the order of the ledger's.
Gathering gathering_new(Trees *trees, Folding *folding, const Ledger *ledger);
void gathering_free(Gathering *gathering);

// Takes them in their order.
void gather(Gathering *gathering, const Generation *generation, ChargeTaker *take, void *context);
