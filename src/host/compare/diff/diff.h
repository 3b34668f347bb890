// What changed between two runs, as a table.
#pragma once

#include "compare/diff/line_changes.h"

typedef enum { DIFF_BY_FUNCTION, DIFF_BY_LINE, DIFF_BY_MODULE, DIFF_BY_PATH, DIFF_BY_REGION, DIFF_VIEW_COUNT } DiffView;

// NULL for DIFF_VIEW_COUNT.
const char *diff_view_name(unsigned view);

// An empty table, which takes the notes of comparison_filter before it is filled.
Table diff_table_new(void);
// Adds a row for everything whose cost differs, the largest change first, with the totals and the notes.
bool diff_fill(const Comparison *comparison, DiffView view, CostKind kind, Table *table, Error *err);

void diff_drop_small_rows(Table *table, uint64_t least_change);

// Adds the figures old, new, change and percent.
void diff_add_totals(const Comparison *comparison, CostKind kind, Table *table);
// Notes the runs' own warnings that the new one's envelope lacks, and the libraries whose build id changed.
void diff_note_differences(const Comparison *comparison, Table *table);
// Fails, naming the remedy, unless a run measured the kind.
bool diff_require(const Comparison *comparison, Side side, CostKind kind, Error *err);

// The columns, which a table may extend.
enum {
  DIFF_CHANGE,
  DIFF_PERCENT,
  DIFF_OLD,
  DIFF_NEW,
  DIFF_NAME,
  DIFF_PATH,
  DIFF_FUNCTION,
  DIFF_STATUS,
  DIFF_CALLED_FROM,
  DIFF_MODULE,
  DIFF_FILE,
  DIFF_LINE,
  DIFF_OLD_LINE,
  DIFF_FULL_NAME,
  DIFF_OLD_BUILD_ID,
  DIFF_NEW_BUILD_ID,
  DIFF_COLUMN_COUNT
};

// Each adds a row to a table that starts with those columns.
Row *diff_add_pair(Table *table, const Comparison *comparison, CostLevel level, const CostPair *pair, CostKind kind);
Row *diff_add_line(Table *table, const Comparison *comparison, const LineChange *change);
// Gives the table the columns as a view shows them.
void diff_set_columns(Table *table, DiffView view);
void diff_set_values(Row *row, uint64_t old, uint64_t new);
// Drops the old value from a row, and all that follows from it.
void diff_forget_old(Row *row);
