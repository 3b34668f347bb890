// Packs a table's rows, and says which function each name in them means.
#include "html/packed_table.h"

#include <sys/param.h>

#include "html/frames.h"

enum { LIST_ITEMS_OF_A_ROW = 60 };  // on average, so that deep paths cannot swell a part

// Rows repeat the same few names, so a cell holds an index into these.
typedef struct {
  HtmlPage *page;
  const Map *subjects;
  json_t *texts, *frames;
  Map numbers;    // by the text's address: its index, plus one
  size_t listed;  // how many items of lists there have been
} Texts;

// The table of processes has their commands beside their names.
static json_t *text_cell(Texts *texts, const Column *column, const char *text) {
  if (!map_get(&texts->numbers, (uintptr_t)text)) {
    const Labels *labels = &texts->page->labels;
    bool is_name = column->key && strcmp(column->key, "name") == 0;
    // A comparison takes modules of one name together.
    const char *label = texts->subjects == &texts->page->subjects ? label_of(&labels->of_modules, text) : text;
    uint64_t subject = map_get(texts->subjects, (uintptr_t)text);
    value_push(texts->texts, value_text(is_name ? label : label_of(&labels->of_processes, label)));
    value_push(texts->frames, subject ? value_count(page_frame(texts->page, (FrameId)subject - 1)) : json_null());
    map_put(&texts->numbers, (uintptr_t)text, json_array_size(texts->texts));
  }
  return value_count(map_get(&texts->numbers, (uintptr_t)text) - 1);
}

// A `path` repeats the names in the `frames` after it, and so does what text prints below a row.
static bool is_wanted(const Column *column, const Column *end) {
  if (column->traits & COLUMN_BELOW) return false;
  return column->items != path_item_columns || column + 1 == end || column[1].items != frame_item_columns;
}

static json_t *row_value(Texts *texts, const Column *columns, size_t count, const Row *row);

static json_t *list_cell(Texts *texts, const Column *column, const List *list) {
  size_t count;
  const Row **items = list_items(list, &count);
  json_t *array = json_array();
  for (size_t i = 0; i < count; i++)
    value_push(array, row_value(texts, column->items, column->item_column_count, items[i]));
  free(items);
  texts->listed += count;
  return array;
}

static json_t *cell_value(Texts *texts, const Column *column, Cell cell) {
  if (column->type == COLUMN_TEXT) return text_cell(texts, column, cell.text);
  if (column->type == COLUMN_LIST) return list_cell(texts, column, cell.list);
  return column->type == COLUMN_REAL ? value_real(cell.real) : value_count(cell.number);
}

static json_t *row_value(Texts *texts, const Column *columns, size_t count, const Row *row) {
  json_t *cells = json_array();
  for (size_t i = 0; i < count && row->present >> i; i++)
    if (is_wanted(&columns[i], columns + count))
      value_push(cells, row_has(row, i) ? cell_value(texts, &columns[i], row->cells[i]) : json_null());
  return cells;
}

static const char *type_name(const Column *column) {
  static const char *const types[] = {
      [COLUMN_COUNT] = "count", [COLUMN_NUMBER] = "number", [COLUMN_ADDRESS] = "address", [COLUMN_CHANGE] = "change",
      [COLUMN_REAL] = "real",   [COLUMN_FLAG] = "flag",     [COLUMN_TEXT] = "text",       [COLUMN_LIST] = "list"};
  return column->traits & COLUMN_RATE ? "rate" : column->traits & COLUMN_PERCENT ? "percent" : types[column->type];
}

static json_t *columns_value(const Column *columns, size_t count, uint64_t whole) {
  json_t *array = json_array();
  for (const Column *column = columns; column < columns + count; column++) {
    if (!is_wanted(column, columns + count)) continue;
    value_push(
        array,
        json_pack("{s:s, s:s, s:b, s:o*, s:o*}", "key", column->key ? column->key : "value", "type", type_name(column),
                  "detail", column->traits & COLUMN_DETAIL, "whole",
                  column->traits & COLUMN_SHARE ? value_count(column->whole ? column->whole : whole) : NULL, "items",
                  column->items ? columns_value(column->items, column->item_column_count, whole) : NULL));
  }
  return array;
}

json_t *packed_table(HtmlPage *page, const Table *table, const Map *subjects, size_t row_limit) {
  Texts texts = {page, subjects, json_array(), json_array(), {0}, 0};
  json_t *rows = json_array(), *figures = json_object();
  size_t count = 0;
  while (count < MIN(row_limit, table->rows.count) && texts.listed < row_limit * LIST_ITEMS_OF_A_ROW)
    value_push(rows, row_value(&texts, table->columns, table->column_count, table->rows.items[count++]));
  VECTOR_EACH(figure, &table->figures) {
    if (figure->column.type == COLUMN_LIST) continue;
    bool is_text = figure->column.type == COLUMN_TEXT;
    value_set(figures, figure->column.key,
              is_text ? value_text(figure->value.text) : cell_value(&texts, &figure->column, figure->value));
  }
  map_free(&texts.numbers);
  json_t *notes = value_texts(table->notes.items, table->notes.count);
  if (table_estimate_note(table, count)) value_push(notes, value_text(table_estimate_note(table, count)));
  return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "columns",
                   columns_value(table->columns, table->column_count, table->whole), "rows", rows, "texts", texts.texts,
                   "frames", texts.frames, "left_out", value_count(table_rows_after(table, count)), "notes", notes,
                   "figures", figures);
}
