// Building and sorting tables.
#include "query/table.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

Table table_new(const Column *columns, size_t column_count, uint64_t whole) {
  assert(column_count <= TABLE_MAX_COLUMNS);
  return (Table){.columns = columns, .column_count = column_count, .whole = whole};
}

void table_free(Table *table) {
  VECTOR_FREE(&table->rows);
  VECTOR_FREE(&table->notes);
  VECTOR_FREE(&table->figures);
  map_free(&table->estimates);
  arena_free(&table->arena);
}

static Row *new_row(Table *table, size_t column_count) {
  return arena_allocate(&table->arena, sizeof(Row) + column_count * sizeof(Cell));
}

Row *table_add_row(Table *table) {
  Row *row = new_row(table, table->column_count);
  VECTOR_PUSH(&table->rows, row);
  return row;
}

List *table_new_list(Table *table, const Column *column, size_t count) {
  List *list = arena_allocate(&table->arena, sizeof *list + count * sizeof(Row *));
  list->count = count;
  for (size_t i = 0; i < count; i++) list->rows[i] = new_row(table, column->item_column_count);
  return list;
}

static size_t list_length(const List *list) {
  size_t length = 0;
  for (; list; list = list->before ? list->before : list->after) length += list->count;
  return length;
}

const Row **list_items(const List *list, size_t *count) {
  size_t start = 0, end = *count = list_length(list);
  const Row **items = memory_resize(NULL, end, sizeof(Row *));
  for (; list->before; list = list->before)
    memcpy(items + (end -= list->count), list->rows, list->count * sizeof(Row *));
  for (; list; start += list->count, list = list->after) memcpy(items + start, list->rows, list->count * sizeof(Row *));
  return items;
}

void table_note(Table *table, const char *format, ...) {
  Error note;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(note.text, sizeof note.text, format, arguments);
  va_end(arguments);
  VECTOR_EACH(earlier, &table->notes) if (strcmp(*earlier, note.text) == 0) return;
  VECTOR_PUSH(&table->notes, arena_string(&table->arena, note.text));
}

enum { WHOLE_TABLE = 1 };  // which is no row's address

void table_mark_estimate(Table *table, const Row *row, const char *note) {
  table->estimate_note = note;
  map_put(&table->estimates, row ? (uintptr_t)row : WHOLE_TABLE, true);
}

const char *table_estimate_note(const Table *table, size_t row_count) {
  bool is_shown = map_get(&table->estimates, WHOLE_TABLE);
  for (size_t i = 0; table->estimate_note && !is_shown && i < row_count; i++)
    is_shown = map_get(&table->estimates, (uintptr_t)table->rows.items[i]);
  return is_shown ? table->estimate_note : NULL;
}

int table_find_column(const Table *table, const char *key) {
  for (size_t i = 0; i < table->column_count; i++)
    if (strcmp(table->columns[i].key, key) == 0) return (int)i;
  return -1;
}

Column *table_widen(Table *table, size_t more) {
  Column *columns = arena_allocate(&table->arena, (table->column_count + more) * sizeof *columns);
  table->columns = memcpy(columns, table->columns, table->column_count * sizeof *columns);
  return columns;
}

const char *table_unused_key(Table *table, const char *key) {
  while (table_find_column(table, key) >= 0) key = arena_format(&table->arena, "own_%s", key);
  return key;
}

void table_rearrange(Table *table, const uint8_t *order, size_t count, const uint8_t *sources) {
  Column *columns = arena_allocate(&table->arena, count * sizeof *columns);
  for (size_t i = 0; i < count; i++) columns[i] = table->columns[order[i]];
  VECTOR_EACH(each, &table->rows) {
    Row *row = *each, before = *row;
    Cell cells[TABLE_MAX_COLUMNS];
    memcpy(cells, row->cells, table->column_count * sizeof *cells);
    row->present = 0;
    for (size_t i = 0; i < count; i++) {
      size_t source = sources ? sources[order[i]] : order[i];
      row->cells[i] = cells[source];
      row->present |= (uint64_t)row_has(&before, source) << i;
    }
  }
  table->columns = columns;
  table->column_count = count;
}

void table_put_last_first(Table *table, size_t first) {
  uint8_t order[TABLE_MAX_COLUMNS];
  for (size_t i = 0; i < table->column_count; i++) order[i] = (uint8_t)((i + first) % table->column_count);
  table_rearrange(table, order, table->column_count, NULL);
}

// Keys are copied out of the rows, so that a comparison misses the cache only for text.
typedef struct {
  Cell key;
  Row *row;
  uint32_t position;
  bool absent;
} Ranked;

#define RISING(left, right) (((left) > (right)) - ((left) < (right)))

static uint64_t magnitude(int64_t change) { return change < 0 ? -(uint64_t)change : (uint64_t)change; }

static int compare_cells(ColumnType type, Cell left, Cell right) {
  switch (type) {
    case COLUMN_NUMBER:
    case COLUMN_ADDRESS:
      return RISING(left.number, right.number);
    case COLUMN_CHANGE:
      return RISING(magnitude(right.change), magnitude(left.change));
    case COLUMN_REAL:
      return RISING(right.real, left.real);
    case COLUMN_TEXT:
      return strcmp(left.text, right.text);
    case COLUMN_LIST:
      return RISING(list_length(right.list), list_length(left.list));
    default:
      return RISING(right.number, left.number);
  }
}

static int compare_ranked(const void *left_item, const void *right_item, void *type) {
  const Ranked *left = left_item, *right = right_item;
  if (left->absent != right->absent) return left->absent - right->absent;
  int order = left->absent ? 0 : compare_cells(*(ColumnType *)type, left->key, right->key);
  return order ? order : RISING(left->position, right->position);
}

void table_sort(Table *table, size_t column) {
  Ranked *ranked = memory_resize(NULL, table->rows.count, sizeof *ranked);
  for (size_t i = 0; i < table->rows.count; i++) {
    Row *row = table->rows.items[i];
    ranked[i] = (Ranked){row->cells[column], row, (uint32_t)i, !row_has(row, column)};
  }
  ColumnType type = table->columns[column].type;
  qsort_r(ranked, table->rows.count, sizeof *ranked, compare_ranked, &type);
  for (size_t i = 0; i < table->rows.count; i++) table->rows.items[i] = ranked[i].row;
  free(ranked);
}
