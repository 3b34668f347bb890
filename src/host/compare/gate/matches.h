// The runs, modules, regions or functions that a limit is about.
#pragma once

#include "compare/diff/name_index.h"
#include "compare/gate/limits.h"

typedef VECTOR(uint32_t) LimitMatches;  // among the pairs of the limit's level

// The caller sets the first two members.
typedef struct {
  const Comparison *comparison;
  Table *notes;
  NameIndex names;
} MatchFinder;

// Fails if the limit cannot be judged: it matches nothing, or its metric was not measured. Free the matches either
// way.
bool matches_find(MatchFinder *finder, const Limit *limit, LimitMatches *matches, Error *err);
// Whether the limit is on the inlined copies of what it matched too.
bool limit_covers_copies(const Comparison *comparison, const Limit *limit, const CostPair *pair);
void match_finder_free(MatchFinder *finder);
