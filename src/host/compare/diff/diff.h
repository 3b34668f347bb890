// What changed between two runs, as a table.
#pragma once

#include "compare/diff/line_changes.h"
#include "compare/gate/amount.h"

typedef enum {
  DIFF_BY_FUNCTION,
  DIFF_BY_LINE,
  DIFF_BY_MODULE,
  DIFF_BY_PATH,
  DIFF_BY_REGION,
  DIFF_BY_BENCHMARK,
  DIFF_VIEW_COUNT
} DiffView;

// NULL for DIFF_VIEW_COUNT.
const char *diff_view_name(unsigned view);

// An empty table, which takes the notes of comparison_filter before it is filled.
Table diff_table_new(void);

typedef struct {
  DiffView view;
  const CostName *names;  // at least one
  size_t name_count;
  Amount least_change;  // a percentage is of the old run's total
  RowLimit limit;
} DiffOptions;

// Adds a row for everything in which a cost differs, the largest change in the first cost first, with the totals and
// the notes.
bool diff_fill(const Comparison *comparison, const DiffOptions *options, Table *table, Error *err);

// Adds the figures old, new, change and percent.
void diff_add_totals(const Comparison *comparison, Cost cost, Table *table);
// Notes the runs' own warnings that the new one's envelope lacks, and the libraries whose build id changed.
void diff_note_differences(const Comparison *comparison, Table *table);
// Fails, naming the remedy, unless a run measured the cost.
bool diff_require(const Comparison *comparison, Side side, CostName name, Error *err);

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
Row *diff_add_pair(Table *table, const Comparison *comparison, CostLevel level, const CostPair *pair, Cost cost);
Row *diff_add_line(Table *table, const Comparison *comparison, const LineChange *change);
// Gives the table the columns as a view shows them.
void diff_set_columns(Table *table, DiffView view);
void diff_set_values(Row *row, uint64_t old, uint64_t new);

// Several costs side by side. Each has its change under its own key, and percent_KEY, old_KEY and new_KEY.
typedef struct {
  VECTOR(Cost) all;
  size_t first_column;  // 0 if they have no columns
} DiffCosts;

// Fails unless the new run has each, and the old one too if there is one. The caller frees the vector either way.
bool diff_find_costs(const Comparison *comparison, const CostName *names, size_t count, DiffCosts *costs, Error *err);
// Adds their columns to a table without rows, and their totals. Fails if there is no room.
bool diff_add_cost_columns(const Comparison *comparison, DiffCosts *costs, Table *table, Error *err);
void diff_set_pair_costs(const DiffCosts *costs, const CostPair *pair, Row *row);
// Notes it if the cost's figures are shared out.
void diff_note_sharing(Cost cost, bool is_by_path, bool is_by_line, Table *table);

// Drops the old value from a row, and all that follows from it.
void diff_forget_old(Row *row);
// Leaves only the name and the old value in the row of a benchmark that failed.
void diff_mark_failed(Row *row);
