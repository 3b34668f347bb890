// The rows that an analysis returns and that the table printer prints: typed columns, absent values and nested lists.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

enum { TABLE_MAX_COLUMNS = 64 };

typedef enum {
  COLUMN_COUNT,    // cell.number: a quantity. Text groups its digits; sorts largest first.
  COLUMN_NUMBER,   // cell.number: a label such as a line or a pid. No grouping; sorts smallest first.
  COLUMN_ADDRESS,  // cell.number, shown as 0x...; sorts smallest first
  COLUMN_CHANGE,   // cell.change: a signed quantity; sorts by magnitude, largest first
  COLUMN_REAL,     // cell.real; sorts largest first
  COLUMN_FLAG,     // cell.number: 0 or 1
  COLUMN_TEXT,     // cell.text: any bytes, perhaps not UTF-8
  COLUMN_LIST,     // cell.list
} ColumnType;

typedef enum {
  COLUMN_DETAIL = 1 << 0,       // for JSON and CSV; text and Markdown leave it out
  COLUMN_SHARE = 1 << 1,        // text also shows it as a percentage of Table.whole
  COLUMN_SYMBOL = 1 << 2,       // a function's name: text may shorten its templates
  COLUMN_PATH = 1 << 3,         // a file's path: text may drop its leading folders
  COLUMN_BELOW = 1 << 4,        // a list that text prints under its row, one item a line; a figure that is a sentence
  COLUMN_KEYED = 1 << 5,        // a list of a text and a value, which JSON shows as one object
  COLUMN_DRAWN = 1 << 6,        // text that starts with part of a drawing: only its end may be cut
  COLUMN_PERCENT = 1 << 7,      // a real that is a change in percent
  COLUMN_LITERAL = 1 << 8,      // a text that is JSON already, for values of mixed types
  COLUMN_MOMENT = 1 << 9,       // a number that is a time since the start, whose digits text groups
  COLUMN_MEAN = 1 << 11,        // a real that is a mean of counts, which text rounds and groups
  COLUMN_RATE = 1 << 12,        // a real from 0 to 1, which text shows as a percentage
  COLUMN_OF_METRIC = 1 << 24,   // the own cost in the metric that its key names
  COLUMN_OF_TIMERS = 1 << 25,   // what the metric `time` shows too
  COLUMN_UNMEASURED = 1 << 15,  // no row of this profile can have a value
  COLUMN_NAMES_ROW = 1 << 16,   // where it has a value, text and Markdown show that as the `name`
  COLUMN_LOCATES = 1 << 17,     // tells rows of one function apart, so narrow text keeps it
  COLUMN_ASKED_FOR = 1 << 19,   // by --metric or --sort, so narrow text keeps it
  COLUMN_CALLERS = 1 << 18,     // a text such as "malloc < parse < main"
} ColumnTrait;

typedef struct Column {
  const char *key;  // in JSON, in headings and for --sort
  ColumnType type;
  unsigned traits;  // ColumnTrait bits
  // For a list, the columns of its items. With one column whose key is NULL, the items are bare values, not objects.
  const struct Column *items;
  size_t item_column_count;
  uint64_t whole;  // for COLUMN_SHARE, if it is not Table.whole
} Column;

typedef struct List List;

typedef union {
  uint64_t number;
  int64_t change;
  double real;
  const char *text;
  const List *list;
} Cell;

typedef struct {
  uint64_t present;  // bit N: cells[N] has a value
  Cell cells[];
} Row;

// Lists may share their first items, or their last: a list and all that it links to use only one of the two links.
struct List {
  size_t count;
  const List *before, *after;  // more items, or NULL
  Row *rows[];
};

#define TABLE_UNCOUNTED_ROWS SIZE_MAX

// Which rows will be shown, for a view that need not make the others.
typedef struct {
  size_t top;        // 0 for all
  const char *sort;  // the column that ranks them; NULL for the view's own order
} RowLimit;

// A total of the whole run that only this view works out.
typedef struct {
  Column column;
  Cell value;
} Figure;

// Texts are borrowed from the profile or kept in `arena`, so free a table before its profile.
typedef struct {
  const Column *columns;  // borrowed; in the order that text shows them
  size_t column_count;
  VECTOR(Row *) rows;          // an analysis returns them in their default order
  size_t rows_left_out;        // because of a RowLimit; may be TABLE_UNCOUNTED_ROWS
  uint64_t whole;              // what shares are shares of: the whole run's, whatever the filters
  VECTOR(const char *) notes;  // warnings about this view, such as why it is empty; the profile has its own
  const char *estimate_note;   // no warning: it stands under the table if a row that is shown has an estimate
  Map estimates;               // those rows, by address; table_mark_estimate
  VECTOR(Figure) figures;      // JSON adds them to the totals; text and Markdown give them a line
  Arena arena;
} Table;

Table table_new(const Column *columns, size_t column_count, uint64_t whole);
void table_free(Table *table);

// Appends a row with every value absent. It stays where it is until table_free.
Row *table_add_row(Table *table);
// A list of `count` rows with every value absent, for the given list column.
List *table_new_list(Table *table, const Column *column, size_t count);
// All the items of a list and of those that it links to, in order. The caller frees the result.
const Row **list_items(const List *list, size_t *count);
// A note that the table has already is not added again.
void table_note(Table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

// `row` is NULL for the whole table. Borrows the note.
void table_mark_estimate(Table *table, const Row *row, const char *note);
// The note, if it applies to any of the first rows; else NULL.
const char *table_estimate_note(const Table *table, size_t row_count);

// The column's index, or -1.
int table_find_column(const Table *table, const char *key);
// Makes the columns the table's own, with room for more, and returns them. It may have no rows yet.
Column *table_widen(Table *table, size_t more);
// The key, with own_ before it if a column has it already.
const char *table_unused_key(Table *table, const char *key);
// A stable sort in the column type's own direction; absent values come last, and lists sort longest first.
void table_sort(Table *table, size_t column);

// Makes the columns those that `order` lists, which may not be more than there were. Each takes its values from the
// column that `sources` gives for it, or its own if that is NULL.
void table_rearrange(Table *table, const uint8_t *order, size_t count, const uint8_t *sources);

// Moves the columns from `first` on to the front.
void table_put_last_first(Table *table, size_t first);

// How many rows there are besides the first `shown`, or TABLE_UNCOUNTED_ROWS.
static inline size_t table_rows_after(const Table *table, size_t shown) {
  if (table->rows_left_out == TABLE_UNCOUNTED_ROWS) return TABLE_UNCOUNTED_ROWS;
  return table->rows.count - shown + table->rows_left_out;
}

static inline bool row_has(const Row *row, size_t column) { return row->present >> column & 1; }

static inline void row_set(Row *row, size_t column, Cell cell) {
  row->present |= (uint64_t)1 << column;
  row->cells[column] = cell;
}

static inline void row_set_number(Row *row, size_t column, uint64_t number) {
  row_set(row, column, (Cell){.number = number});
}

// NULL leaves the value absent.
static inline void row_set_text(Row *row, size_t column, const char *text) {
  if (text) row_set(row, column, (Cell){.text = text});
}
