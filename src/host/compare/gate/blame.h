// Finds the functions and lines that account for most of a change.
#pragma once

#include "base/map.h"
#include "compare/diff/diff.h"
#include "compare/gate/node_index.h"

enum { BLAME_MAX_ROWS = 5 };

// The lines of one own cost.
typedef struct {
  const CostColumn *of_new_run;
  LineChanges changes;  // sorted by function
  size_t *firsts;       // for each pair of functions, and one more
} BlamedLines;

// One side's own costs, by node.
typedef struct {
  const Metric *metric;
  uint64_t *values;
} BlamedNodes;

// Start with `Blamer blamer = {.comparison = comparison};`.
typedef struct {
  const Comparison *comparison;
  VECTOR(BlamedLines) lines;
  NodeIndex indexes[SIDE_COUNT];
  BlamedNodes nodes[SIDE_COUNT];  // of the latest metric
  bool *own_functions;            // for each pair; see query/ownership.h
  Map own_callers;                // by pair, plus one
  size_t walks;                   // over a whole run, so far
  size_t laps;                    // that were compared, so far
  size_t searches;                // for the callers of libraries, so far
  bool has_skipped;               // after too many walks
} Blamer;

typedef struct {
  CostLevel level;
  const CostPair *pair;
  Cost cost;
  bool has_fallen;  // what fell most is wanted
} Suspect;

typedef struct {
  List *functions, *lines;  // of diff's columns; NULL if it was skipped
  const char *cause;        // of a benchmark's cycles; or NULL
} Blame;

// Where the old cost is not known, or nothing grew, it names the costliest. The lists are kept in the table.
Blame blame_find(Blamer *blamer, Suspect suspect, Table *table);
void blamer_free(Blamer *blamer);
