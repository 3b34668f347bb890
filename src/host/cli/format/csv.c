// The CSV format: a line of keys, then one line a row. A list is a cell that holds JSON.
#include <string.h>

#include "cli/format/fields.h"
#include "cli/format/formats.h"

static void add_quoted_if_needed(Text *text, const char *value) {
  if (!strpbrk(value, ",;\"")) {
    text_add(text, value);
    return;
  }
  text_add(text, "\"");
  for (; *value; value++) text_add_repeated(text, *value, *value == '"' ? 2 : 1);
  text_add(text, "\"");
}

// A spreadsheet would evaluate such text, unless an apostrophe comes first.
static bool looks_like_formula(const char *value) {
  value += strspn(value, " ");
  return *value && strchr("=+-@", *value);
}

static void add_value(Text *value, const Column *column, Cell cell) {
  if (column->type == COLUMN_TEXT && looks_like_formula(cell.text)) text_add(value, "'");
  if (column->type == COLUMN_TEXT || column->type == COLUMN_ADDRESS)
    field_add_cell(value, column, cell);
  else
    format_json_value(value, column, cell);
}

void format_csv(Output *out, const Page *page) {
  const Table *table = page->table;
  for (size_t i = 0; i < table->column_count; i++) {
    if (i) text_add(&out->text, ",");
    add_quoted_if_needed(&out->text, table->columns[i].key);
  }
  text_add(&out->text, "\n");

  Text value = {0};
  for (size_t number = 0; number < page->row_count && output_drain(out); number++) {
    const Row *row = table->rows.items[number];
    for (size_t i = 0; i < table->column_count; i++) {
      if (i) text_add(&out->text, ",");
      value.count = 0;
      if (row_has(row, i)) add_value(&value, &table->columns[i], row->cells[i]);
      add_quoted_if_needed(&out->text, text_string(&value));
    }
    text_add(&out->text, "\n");
  }
  VECTOR_FREE(&value);
}
