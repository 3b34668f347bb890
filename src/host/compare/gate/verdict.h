// The outcome of a check, as a table: a row for each thing that breaks a limit.
#pragma once

#include "compare/diff/diff.h"
#include "compare/gate/limits.h"

enum {
  VERDICT_LEVEL = DIFF_COLUMN_COUNT,
  VERDICT_METRIC,
  VERDICT_LIMIT,
  VERDICT_ALLOWED,
  VERDICT_OLD_MODEL,
  VERDICT_NEW_MODEL,
  VERDICT_ORIGIN,
  VERDICT_MESSAGE,
  VERDICT_CAUSE,
  VERDICT_FUNCTIONS,
  VERDICT_LINES,
  VERDICT_COLUMN_COUNT
};

typedef struct {
  Table table;
  Table benchmarks;           // all of them; see suite.h
  size_t notable_benchmarks;  // the first rows, without those that stayed the same
  bool has_passed;
  const char *summary;  // a sentence without its full stop, kept in the table
} Verdict;

// Its table is empty, and takes the notes of comparison_filter.
Verdict verdict_new(void);
// The rows and the totals also show the costs that `shown` names. Fails if a limit cannot be applied.
bool verdict_reach(Verdict *verdict, const Comparison *comparison, const Filter *filter, const Limits *limits,
                   const CostNames *shown, Error *err);
void verdict_free(Verdict *verdict);
// Fails the check without looking at any limit.
void verdict_reject(Verdict *verdict, const char *why);
