// What the steps of a merge share.
//
// The first pass learns all the code and call paths, as drafts that are numbered as they come. Those are then put in a
// profile's order. The second pass finds each part's drafts again, and restates its counts in the result's terms.
#pragma once

#include "compare/merge/merge.h"
#include "profile/paths.h"
#include "profile/schema.h"
#include "profile/sums.h"
#include "query/interner.h"

// Arrays with an item for each of a profile's vectors are indexed by these.
#define SLOT_AT(offset) ((offset) / sizeof(void *))
#define SLOT(vector) SLOT_AT(offsetof(Profile, vector))
enum { SLOTS = SLOT_AT(sizeof(Profile)) };

// The profile that is being merged in.
typedef struct {
  Profile *profile;  // its arena is also for whatever need last no longer than it
  const char *path;
  size_t position;           // among the files
  uint32_t *numbers[SLOTS];  // each row's index in the result, once its table has been carried; for a block, its draft
  Paths paths;
  uint32_t *nodes, *edges;  // the same for the nodes and edges of its paths
  Map ranks;                // and for its ranks' numbers, plus one
  bool is_damaged;          // it named a node or a block that it lacks
} Part;

// The blocks of the result that a draft was cut into.
typedef struct {
  uint32_t first, count;  // in BlockDrafts.pieces
} Cut;

typedef struct {
  VECTOR(ProfileBlock) all;
  Cut *cuts;
  uint32_t *pieces;
} BlockDrafts;

typedef struct {
  Interner edges;
  Trie trie;
  Paths paths;
  uint32_t *places;  // of each of the trie's nodes
  uint64_t calls;
} PathDrafts;

typedef struct {
  Profile *result;
  MergeOptions options;
  bool is_settled;  // the first pass is over
  Interner keys[SLOTS];
  Interner module_paths;
  uint32_t *function_places;  // by draft
  BlockDrafts blocks;
  PathDrafts paths;
  uint32_t last_handle;  // of contexts
  Sums sums;             // large enough for blocks and for nodes
} Merger;

// Adds a warning to the result, unless it has it.
void merger_warn(Merger *merger, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline uint32_t *part_new_numbers(Part *part, size_t count) {
  return arena_allocate(&part->profile->arena, count * sizeof(uint32_t));
}

// Keeps PROFILE_NONE.
static inline uint32_t part_number(const Part *part, size_t slot, uint32_t index) {
  return index == PROFILE_NONE ? index : part->numbers[slot][index];
}
