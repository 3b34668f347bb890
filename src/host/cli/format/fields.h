// What the formats for people share: which columns they show, and how values read.
#pragma once

#include "base/text.h"
#include "cli/format/printer.h"

// A column as it is shown. A column with COLUMN_SHARE makes two fields.
typedef struct {
  const Column *column;
  size_t index;  // of the column
  bool is_share;
  bool is_numeric;
} Field;

typedef struct {
  Field items[2 * TABLE_MAX_COLUMNS];
  size_t count;
} Fields;

// Leaves out columns with any of the traits, and those that have no value in any row that is shown.
Fields fields_of(const Table *table, size_t row_count, unsigned hidden_traits);
const char *field_heading(const Field *field);

// All of these add escaped text. An absent value adds nothing.
void field_add_value(Text *text, const Field *field, const Row *row, uint64_t whole);
void field_add_cell(Text *text, const Column *column, Cell cell);
void field_add_item(Text *text, const Column *list_column, const Row *item);

// A fraction as a percentage. Only 0 and 1 are shown as 0.0% and 100.0%.
void field_add_rate(Text *text, double rate);
// As in "1,234 instructions, exit status 3: gzip -6".
void field_add_title(Text *text, const Envelope *envelope);
// As in "5 more rows; --top 0 shows all".
// Adds nothing for 0. The count may be TABLE_UNCOUNTED_ROWS.
void field_add_rows_left(Text *text, size_t count);
// "flops 2,000; bytes_read 8,000", or nothing.
void field_add_figures(Text *text, const Table *table);
