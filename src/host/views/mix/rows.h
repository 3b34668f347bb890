// The columns of a mix, and its rows for one group: the run, a thread or a function.
#pragma once

#include "views/mix/kinds.h"
#include "views/mix/usage.h"

typedef struct MixRows MixRows;

// Makes the table, which outlives the result. Its first column is the one to sort by.
MixRows *mix_rows_new(const ClassifiedCode *classified, const MixOptions *options, Table *table);
void mix_rows_free(MixRows *rows);

// `group` is the index of the thread or function. If `code` is not NULL, the static counts are taken from it, and only
// what ran gets a row.
void mix_rows_add(MixRows *rows, const Usage *usage, const Usage *code, size_t group);
