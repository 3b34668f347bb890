// The Markdown format, in GitHub's dialect.
#include <ctype.h>
#include <string.h>

#include "cli/format/fields.h"
#include "cli/format/formats.h"

enum { SYMBOL_WIDTH = 100 };

// Adds the value so that none of it is markup, and empties it.
static void move_as_plain_text(Text *text, Text *value) {
  const char *start = text_string(value);
  const char *pending = start;
  for (const char *c = start; (c = strpbrk(c, "\\`*_[]<>|&~#$@")); c++) {
    if (*c == '_' && c > start && isalnum((unsigned char)c[-1]) && isalnum((unsigned char)c[1])) continue;
    text_add_bytes(text, pending, c - pending);
    text_add(text, "\\");
    pending = c;
  }
  text_add(text, pending);
  value->count = 0;
}

static void add_rows(Output *out, const Page *page, Text *value) {
  Text *text = &out->text;
  Fields fields = fields_of(page->table, page->row_count, COLUMN_DETAIL);
  for (size_t i = 0; i < fields.count; i++) text_add_format(text, "| %s ", field_heading(&fields.items[i]));
  text_add(text, "|\n");
  for (size_t i = 0; i < fields.count; i++) text_add(text, fields.items[i].is_numeric ? "| ---: " : "| --- ");
  text_add(text, "|\n");
  for (size_t row = 0; row < page->row_count && output_drain(out); row++) {
    for (size_t i = 0; i < fields.count; i++) {
      field_add_value(value, &fields.items[i], page->table->rows.items[row], page->table->whole);
      if (fields.items[i].column->traits & COLUMN_SYMBOL) text_shorten_templates(value, SYMBOL_WIDTH);
      text_add(text, "| ");
      move_as_plain_text(text, value);
      text_add(text, " ");
    }
    text_add(text, "|\n");
  }
}

static void move_as_paragraph(Text *text, Text *value) {
  if (!value->count) return;
  text_add(text, "\n");
  move_as_plain_text(text, value);
  text_add(text, "\n");
}

void format_markdown(Output *out, const Page *page) {
  Text value = {0};
  add_rows(out, page, &value);
  field_add_rows_left(&value, table_rows_after(page->table, page->row_count));
  move_as_paragraph(&out->text, &value);
  field_add_title(&value, page->envelope);
  move_as_paragraph(&out->text, &value);
  field_add_figures(&value, page->table);
  move_as_paragraph(&out->text, &value);
  VECTOR_EACH(warning, &page->warnings) {
    text_add(&value, "Warning: ");
    text_add_escaped(&value, *warning);
    move_as_paragraph(&out->text, &value);
  }
  VECTOR_FREE(&value);
}
