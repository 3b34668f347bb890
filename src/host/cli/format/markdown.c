// The Markdown format, in GitHub's dialect.
#include <ctype.h>
#include <string.h>

#include "base/shorten.h"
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

void format_markdown_rows(Output *out, const Table *table, size_t row_count) {
  Text *text = &out->text, value = {0};
  Fields fields = fields_of(table, row_count, COLUMN_DETAIL);
  for (size_t i = 0; i < fields.count; i++) text_add_format(text, "| %s ", field_heading(&fields.items[i]));
  text_add(text, "|\n");
  for (size_t i = 0; i < fields.count; i++) text_add(text, fields.items[i].is_numeric ? "| ---: " : "| --- ");
  text_add(text, "|\n");
  for (size_t row = 0; row < row_count && output_drain(out); row++) {
    for (size_t i = 0; i < fields.count; i++) {
      field_add_value(&value, &fields.items[i], table->rows.items[row], table->whole);
      if (fields.items[i].column->traits & COLUMN_SYMBOL) shorten_templates(&value, SYMBOL_WIDTH);
      text_add(text, "| ");
      move_as_plain_text(text, &value);
      text_add(text, " ");
    }
    text_add(text, "|\n");
  }
  VECTOR_FREE(&value);
}

void format_markdown_paragraph(Output *out, Text *words) {
  if (!words->count) return;
  text_add(&out->text, "\n");
  move_as_plain_text(&out->text, words);
  text_add(&out->text, "\n");
}

void format_markdown_footer(Output *out, const Page *page) {
  Text value = {0};
  field_add_rows_left(&value, table_rows_after(page->table, page->row_count));
  format_markdown_paragraph(out, &value);
  field_add_title(&value, page->envelope);
  format_markdown_paragraph(out, &value);
  field_add_figures(&value, page->table);
  format_markdown_paragraph(out, &value);
  if (page->note) text_add_format(&value, "Note: %s", page->note);
  format_markdown_paragraph(out, &value);
  VECTOR_EACH(warning, &page->warnings) {
    text_add(&value, "Warning: ");
    text_add_escaped(&value, *warning);
    format_markdown_paragraph(out, &value);
  }
  VECTOR_FREE(&value);
}

void format_markdown(Output *out, const Page *page) {
  format_markdown_rows(out, page->table, page->row_count);
  format_markdown_footer(out, page);
}
