// The table of `census functions`.
#pragma once

#include "query/table.h"
#include "select/survey.h"

typedef struct {
  bool details;      // the columns that only JSON and CSV show
  bool disassembly;  // each block with its instructions
  bool labels;
} RowParts;

Table function_rows_new(RowParts parts);
// The row borrows from the survey and its binary.
void function_rows_add(Table *table, Survey *survey, Candidate *candidate, RowParts parts);
