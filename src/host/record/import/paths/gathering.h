// Folds one generation after another into a trie, and settles their instructions against their scopes' flat counts.
#pragma once

#include "import/counts/ledger.h"
#include "import/paths/folding.h"
#include "import/paths/tree_reader.h"
#include "profile/counts.h"

// Where a cell of the generation in hand went.
typedef struct {
  Placement place;
  uint32_t scope : 31;  // GATHER_NO_SCOPE if it went nowhere
  uint32_t is_folded : 1;
} Gathered;

enum { GATHER_NO_SCOPE = INT32_MAX };

// A generation that is being read.
typedef struct {
  TreeReader reader;
  VECTOR(Gathered) cells;
} Reading;

typedef struct {
  uint32_t scope, node;
} ScopeRoot;

// Takes what a scope counted at a node of the trie.
typedef void ChargeTaker(void *context, uint32_t scope, Count count);

typedef struct {
  uint64_t key;                   // its thread and region
  uint64_t left;                  // the instructions that no node has taken yet
  uint32_t running;               // for a guessed one: the node that is to take the rest, plus one
  uint64_t running_instructions;  // about as many as that will be
} GatheredScope;

typedef struct {
  Trees *trees;
  Folding *folding;
  Map scope_numbers;  // by thread and region: an index plus one
  VECTOR(GatheredScope) scopes;
  uint64_t calls;  // so far
  // If this is set, each scope's paths hang from a child of the root that has the label 0.
  bool keeps_scopes_apart;
  VECTOR(ScopeRoot) roots;  // those of the generation in hand

  Reading in_hand;
  Reading ahead;  // of a running thread, if it has cells
  RawGeneration ahead_of;
} Gathering;

// The profile must have its scopes, in the order of the ledger's. If the folding goes by guesses, there is no ledger:
// scopes are numbered as they are met, and have no end of instructions.
Gathering gathering_new(Trees *trees, Folding *folding, const Ledger *ledger);
void reading_free(Reading *reading);
void gathering_free(Gathering *gathering);

// Gives the guessed scopes their instructions, and returns each one's index in the profile; or NULL, if they do not add
// up. The caller frees the result.
uint32_t *gathering_confirm(Gathering *gathering, const Ledger *ledger, ChargeTaker *take, void *context);

// Takes those of a tree in their order.
void gather(Gathering *gathering, const Generation *generation, ChargeTaker *take, void *context);

// These find where the cells of a running thread go, so that `gather` has only their counts left to read. They follow
// one generation until that is gathered, and the logs must be read between them: see tree_reader_copy_ahead.
bool gather_copy_ahead(Gathering *gathering, const Generation *generation);
void gather_ahead(Gathering *gathering, const Generation *generation);
