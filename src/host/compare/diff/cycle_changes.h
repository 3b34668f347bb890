// Says why the cycles changed between two runs.
#pragma once

#include "compare/diff/comparison.h"

// If both runs have cycles: adds the changes of the four parts to the table's totals, and the sentence.
void cycle_changes_explain(const Comparison *comparison, Table *table);
// The same for a part of the runs, which is told only by the four parts of the cycles.
void cycle_changes_explain_pair(const Comparison *comparison, const CostPair *pair, Table *table);
