// --data: charges each access to its object, and to the call path that made it. All of this needs the engine lock.
#pragma once

#include "engine/process.h"
#include "measure/access/contexts.h"

// Where a shape on a node was last charged.
typedef struct {
  uint64_t key;
  uint64_t *amount;
  TargetAddress start;  // with `places`: where an access may begin and still be in the object
  uint64_t places;
  uint32_t range, version;  // in the map of objects, for as long as that holds
  CensusObject object;
  uint32_t size;
} Tally;

// The charges of one tree. A zeroed one is empty.
typedef struct {
  VECTOR(struct NodeTraffic *) of_nodes;
  Tally tallies[MEMO_ENTRIES];
} Traffic;

static inline bool data_is_on(void) { return run.options & RAW_OPTION_DATA; }

void data_start(void);
void data_take(Traffic *traffic, TreePaths *paths, const Record *start, const Record *end);
// Leaves the tallies as they are.
void data_free(Traffic *traffic);
