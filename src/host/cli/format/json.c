// The JSON format: the envelope, with one row a line. It is written as it goes, so a million rows need no memory.
#include <math.h>

#include <string.h>
#include "cli/format/formats.h"

enum { FORMAT_VERSION = 1 };

// Without a call, since most of a large table is punctuation and keys.
static inline void add_mark(Text *text, const char *mark) {
  size_t length = strlen(mark);
  VECTOR_RESERVE(text, text->count + length + 1);
  memcpy(text->items + text->count, mark, length + 1);
  text->count += length;
}

static void add_strings(Text *text, const char *const *strings, size_t count) {
  add_mark(text, "[");
  for (size_t i = 0; i < count; i++) {
    if (i) add_mark(text, ", ");
    text_add_json(text, strings[i]);
  }
  add_mark(text, "]");
}

static void add_key(Text *text, const char *key, bool first) {
  if (!first) add_mark(text, ", ");
  text_add_json(text, key);
  add_mark(text, ": ");
}

static void add_object(Text *text, const Column *columns, size_t column_count, const Row *row) {
  add_mark(text, "{");
  size_t start = text->count;
  for (size_t i = 0; i < column_count; i++) {
    if (!row_has(row, i)) continue;
    add_key(text, columns[i].key, text->count == start);
    format_json_value(text, &columns[i], row->cells[i]);
  }
  add_mark(text, "}");
}

static void add_keyed_list(Text *text, const Column *column, const List *list) {
  add_mark(text, "{");
  for (size_t i = 0; i < list->count; i++) {
    add_key(text, list->rows[i]->cells[0].text, i == 0);
    format_json_value(text, &column->items[1], list->rows[i]->cells[1]);
  }
  add_mark(text, "}");
}

static void add_list(Text *text, const Column *column, const List *list) {
  size_t count;
  const Row **items = list_items(list, &count);
  add_mark(text, "[");
  for (size_t i = 0; i < count; i++) {
    if (i) add_mark(text, ", ");
    if (column->items[0].key)
      add_object(text, column->items, column->item_column_count, items[i]);
    else if (row_has(items[i], 0))
      format_json_value(text, &column->items[0], items[i]->cells[0]);
    else
      add_mark(text, "null");
  }
  free(items);
  add_mark(text, "]");
}

void format_json_value(Text *text, const Column *column, Cell cell) {
  switch (column->type) {
    case COLUMN_COUNT:
    case COLUMN_NUMBER:
    case COLUMN_ADDRESS:
      text_add_number(text, cell.number, false);
      break;
    case COLUMN_CHANGE:
      text_add_format(text, "%jd", (intmax_t)cell.change);
      break;
    case COLUMN_REAL:
      text_add_format(text, isfinite(cell.real) ? "%.17g" : "null", cell.real);
      break;
    case COLUMN_FLAG:
      text_add(text, cell.number ? "true" : "false");
      break;
    case COLUMN_TEXT:
      (column->traits & COLUMN_LITERAL ? text_add : text_add_json)(text, cell.text);
      break;
    case COLUMN_LIST:
      (column->traits & COLUMN_KEYED ? add_keyed_list : add_list)(text, column, cell.list);
      break;
  }
}

static bool has_total(const Envelope *envelope, const char *key) {
  for (size_t i = 0; i < envelope->total_count; i++)
    if (strcmp(envelope->totals[i].key, key) == 0) return true;
  return false;
}

void format_json(Output *out, const Page *page) {
  Text *text = &out->text;
  const Envelope *envelope = page->envelope;
  text_add_format(text, "{\"format\": %d, \"command\": ", FORMAT_VERSION);
  add_strings(text, envelope->command, envelope->command_count);
  if (envelope->has_exit_status) text_add_format(text, ", \"exit_status\": %d", envelope->exit_status);
  text_add_format(text, ", \"complete\": %s, \"warnings\": ", envelope->complete ? "true" : "false");
  add_strings(text, page->warnings.items, page->warnings.count);
  if (page->note) {
    add_key(text, "notes", false);
    add_strings(text, &page->note, 1);
  }
  if (envelope->may_vary_count) {
    add_key(text, "may_vary", false);
    add_strings(text, envelope->may_vary, envelope->may_vary_count);
  }
  add_mark(text, ",\n \"totals\": {");
  for (size_t i = 0; i < envelope->total_count; i++) {
    add_key(text, envelope->totals[i].key, i == 0);
    text_add_number(text, envelope->totals[i].value, false);
  }
  VECTOR_EACH(figure, &page->table->figures) {
    if (has_total(envelope, figure->column.key)) continue;
    add_key(text, figure->column.key, !envelope->total_count && figure == page->table->figures.items);
    format_json_value(text, &figure->column, figure->value);
  }
  add_mark(text, "}, \"rows\": [");
  for (size_t i = 0; i < page->row_count && output_drain(out); i++) {
    text_add(text, i ? ",\n  " : "\n  ");
    add_object(text, page->table->columns, page->table->column_count, page->table->rows.items[i]);
  }
  add_mark(text, "]}\n");
}
