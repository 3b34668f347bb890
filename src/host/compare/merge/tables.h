// The rule by which each table of a profile is merged.
#pragma once

#include "compare/merge/merger.h"

// Carries the tables that code refers to.
void merge_tables_carry_sources(Merger *merger, Part *part);
// Carries the rest, in the second pass. The part's functions must have their final numbers.
void merge_tables_carry_counts(Merger *merger, Part *part);
// Puts the tables that have an order in it.
void merge_tables_finish(Profile *result);
