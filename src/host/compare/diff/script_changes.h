// An interpreter's functions hold most of a script's cost, so a comparison by function may not show the script's.
#pragma once

#include "compare/diff/comparison.h"

// If both runs are profiles with script frames, notes which function changed most as --own-code has it.
void script_changes_note(const Comparison *comparison, Cost cost, Table *table);
