// Finds the functions and lines that account for most of a change.
#pragma once

#include "compare/diff/diff.h"

enum { BLAME_MAX_ROWS = 5 };

// Start with `Blamer blamer = {.comparison = comparison};`.
typedef struct {
  const Comparison *comparison;
  LineChanges lines[COST_KINDS];    // sorted by function
  size_t *first_lines[COST_KINDS];  // for each pair of functions, and one more; NULL until that kind is needed
  size_t walks;                     // over a whole run, so far
  size_t searches;                  // for the callers of libraries, so far
  bool has_skipped;                 // after too many walks
} Blamer;

typedef struct {
  CostLevel level;
  const CostPair *pair;
  CostKind kind;
  bool has_fallen;  // what fell most is wanted
} Suspect;

typedef struct {
  List *functions, *lines;  // of diff's columns; NULL if it was skipped
} Blame;

// Where the old cost is not known, or nothing grew, it names the costliest. The lists are kept in the table.
Blame blame_find(Blamer *blamer, Suspect suspect, Table *table);
void blamer_free(Blamer *blamer);
