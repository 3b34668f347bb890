// Says why the cycles changed between two runs.
#pragma once

#include "compare/diff/comparison.h"

// If both runs have cycles: adds the changes of the four parts to the table's totals, and the sentence.
void cycle_changes_explain(const Comparison *comparison, Table *table);
