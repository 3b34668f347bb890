// Finds the modules and functions that parts have in common, and keeps one description of each.
#pragma once

#include "compare/merge/merger.h"

// Numbers the part's modules, and its functions as drafts. Its files and inlined names must have been carried.
void merge_code_learn(Merger *merger, Part *part);
// Sorts the functions, and sets the merger's function_places.
void merge_code_settle(Merger *merger);
