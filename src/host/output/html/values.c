// Turns names and tables into JSON values.
#include "html/values.h"

#include <math.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/text.h"
#include "query/paths/frames.h"

enum { LIST_ITEMS_OF_A_ROW = 60 };  // on average, so that deep paths cannot swell a part

void value_write(json_t *value, Text *text) {
  if (json_is_array(value)) {
    VECTOR_PUSH(text, '[');
    for (size_t i = 0, count = json_array_size(value); i < count; i++) {
      if (i) VECTOR_PUSH(text, ',');
      value_write(json_array_get(value, i), text);
    }
    VECTOR_PUSH(text, ']');
  } else if (json_is_object(value)) {
    VECTOR_PUSH(text, '{');
    for (void *member = json_object_iter(value); member;) {
      text_add_json(text, json_object_iter_key(member));
      VECTOR_PUSH(text, ':');
      value_write(json_object_iter_value(member), text);
      if ((member = json_object_iter_next(value, member))) VECTOR_PUSH(text, ',');
    }
    VECTOR_PUSH(text, '}');
  } else if (json_is_integer(value)) {
    json_int_t number = json_integer_value(value);
    if (number < 0) VECTOR_PUSH(text, '-');
    text_add_number(text, number < 0 ? -(uint64_t)number : (uint64_t)number, false);
  } else if (json_is_string(value)) {
    text_add_json(text, json_string_value(value));
  } else if (json_is_real(value)) {
    text_add_format(text, "%.17g", json_real_value(value));
  } else {
    text_add(text, json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
  }
}

json_t *value_text(const char *text) {
  if (!text) return json_null();
  Text escaped = {0};
  text_add_escaped(&escaped, text);
  json_t *value = json_string_nocheck(text_string(&escaped));
  VECTOR_FREE(&escaped);
  return value;
}

json_t *value_texts(const char *const *texts, size_t count) {
  json_t *array = json_array();
  for (size_t i = 0; i < count; i++) value_push(array, value_text(texts[i]));
  return array;
}

json_t *value_command(const ProfileTexts *words) {
  Text text = {0};
  text_add_command(&text, words->items, words->count);
  json_t *value = value_text(text_string(&text));
  VECTOR_FREE(&text);
  return value;
}

json_t *value_real(double real) { return isfinite(real) ? json_real(real) : json_null(); }

// Rows repeat the same few names, so a cell holds an index into these.
typedef struct {
  json_t *texts;
  Map numbers;    // by the text's address: its index, plus one
  size_t listed;  // how many items of lists there have been
} Texts;

static json_t *text_cell(Texts *texts, const char *text) {
  if (!map_get(&texts->numbers, (uintptr_t)text)) {
    value_push(texts->texts, value_text(text));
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
  if (column->type == COLUMN_TEXT) return text_cell(texts, cell.text);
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

static json_t *columns_value(const Column *columns, size_t count) {
  json_t *array = json_array();
  for (const Column *column = columns; column < columns + count; column++) {
    if (!is_wanted(column, columns + count)) continue;
    value_push(array, json_pack("{s:s, s:s, s:b, s:b, s:o*}", "key", column->key ? column->key : "value", "type",
                                type_name(column), "detail", column->traits & COLUMN_DETAIL, "share",
                                column->traits & COLUMN_SHARE, "items",
                                column->items ? columns_value(column->items, column->item_column_count) : NULL));
  }
  return array;
}

json_t *value_table(const Table *table, size_t row_limit) {
  Texts texts = {.texts = json_array()};
  json_t *rows = json_array(), *figures = json_object();
  size_t count = 0;
  while (count < MIN(row_limit, table->rows.count) && texts.listed < row_limit * LIST_ITEMS_OF_A_ROW)
    value_push(rows, row_value(&texts, table->columns, table->column_count, table->rows.items[count++]));
  VECTOR_EACH(figure, &table->figures) {
    bool is_text = figure->column.type == COLUMN_TEXT;
    value_set(figures, figure->column.key,
              is_text ? value_text(figure->value.text) : cell_value(&texts, &figure->column, figure->value));
  }
  map_free(&texts.numbers);
  return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "columns", columns_value(table->columns, table->column_count),
                   "rows", rows, "texts", texts.texts, "whole", value_count(table->whole), "left_out",
                   value_count(table_rows_after(table, count)), "notes",
                   value_texts(table->notes.items, table->notes.count), "figures", figures);
}
