// The columns in which a table shows a query's metrics.
//
// A view's own columns have a place for instructions, and perhaps one for their inclusive cost. Those show the first
// metric, and the others get columns beside them. docs/reference/metrics.md has the rules for their keys.
#pragma once

#include "query/query.h"

#define INSTRUCTIONS_COLUMN \
  { .key = "instructions", .type = COLUMN_COUNT, .traits = COLUMN_SHARE }
#define INCLUSIVE_COLUMN \
  { .key = "inclusive", .type = COLUMN_COUNT, .traits = COLUMN_SHARE }
#define CALLS_COLUMN \
  { .key = "calls", .type = COLUMN_COUNT, .traits = COLUMN_OF_METRIC }

enum { NO_COLUMN = TABLE_MAX_COLUMNS, MAX_SHOWN_METRICS = 20 };

typedef struct {
  Query *query;
  Table *table;
  uint8_t own[MAX_SHOWN_METRICS], inclusive[MAX_SHOWN_METRICS];  // for each metric; the second may be NO_COLUMN
  bool keeps_places;  // the view's columns stay where they are, and the added ones after them
  // Private:
  uint8_t sources[TABLE_MAX_COLUMNS];  // the column whose values each one repeats, or itself
  size_t first_added;
} CostColumns;

// For a table with no rows yet. Shares become those of each metric's total. Fails if there are too many metrics.
bool cost_columns_begin(CostColumns *columns, Query *query, Table *table, size_t own, size_t inclusive, Error *err);
// Puts the columns in their order, so indexes of them mean nothing afterwards. Fails if the profile proved damaged.
bool cost_columns_end(CostColumns *columns, Error *err);

static inline void cost_columns_set(const CostColumns *columns, Row *row, size_t metric, uint64_t own) {
  row_set_number(row, columns->own[metric], own);
}
static inline void cost_columns_set_inclusive(const CostColumns *columns, Row *row, size_t metric, uint64_t cost) {
  row_set_number(row, columns->inclusive[metric], cost);
}
// Each takes a value for each metric, and adds to those that the row has.
void cost_columns_add(const CostColumns *columns, Row *row, const uint64_t *own);
// Sets the values at one index of each metric's costs.
void cost_columns_set_all(const CostColumns *columns, Row *row, const Costs *costs, size_t index);

// The values that a key stands for, among each metric's costs. NULL if it is no key of a metric.
const uint64_t *cost_columns_find(const CostColumns *columns, const char *key, const Costs *costs);
