// The text and Markdown forms of a verdict.
#include "cli/format/verdict_page.h"

#include "cli/format/fields.h"
#include "cli/format/formats.h"

// The list in one of a row's cells, as a table that borrows it. It may have no rows.
static Table table_of_list(const Table *table, const Row *row, size_t column) {
  Table rows = table_new(table->columns[column].items, table->columns[column].item_column_count, 0);
  if (!row_has(row, column)) return rows;
  rows.rows.items = (Row **)row->cells[column].list->rows;
  rows.rows.count = row->cells[column].list->count;
  return rows;
}

typedef void AddRows(Output *out, const Table *table, size_t row_count);

// A function that is all that is to blame for itself need not be listed again.
static bool says_no_more(const Row *row, const Table *functions) {
  const Row *only = functions->rows.count == 1 ? functions->rows.items[0] : NULL;
  return only && !row_has(only, DIFF_CALLED_FROM) && only->cells[DIFF_NAME].text == row->cells[DIFF_NAME].text &&
         only->cells[DIFF_NEW].number == row->cells[DIFF_NEW].number;
}

static void add_blame(Output *out, const Table *table, const Row *row, AddRows *add_rows) {
  for (size_t column = VERDICT_FUNCTIONS; column <= VERDICT_LINES; column++) {
    Table rows = table_of_list(table, row, column);
    if (!rows.rows.count || says_no_more(row, &rows)) continue;
    text_add(&out->text, "\n");
    add_rows(out, &rows, rows.rows.count);
  }
}

// Leaves the text empty if there is none.
static void add_cause(Text *text, const Row *row) {
  if (!row_has(row, VERDICT_CAUSE)) return;
  text_add(text, "Cause: ");
  text_add_escaped(text, row->cells[VERDICT_CAUSE].text);
}

static const char *outcome(const Page *page) {
  return ((const Verdict *)page->context)->has_passed ? "passed" : "failed";
}
static const char *summary(const Page *page) { return ((const Verdict *)page->context)->summary; }

static void verdict_as_text(Output *out, const Page *page) {
  Text *text = &out->text;
  const Verdict *verdict = page->context;
  format_text_title(out, "", page->envelope);
  if (verdict->notable_benchmarks) {
    format_text_rows(out, &verdict->benchmarks, verdict->notable_benchmarks);
    text_add(text, "\n");
  }
  VECTOR_EACH(row, &page->table->rows) {
    if ((size_t)(row - page->table->rows.items) == page->row_count) break;
    output_style(out, STYLE_HOT);
    text_add_escaped(text, (*row)->cells[VERDICT_MESSAGE].text);
    output_style(out, STYLE_PLAIN);
    text_add(text, "\n");
    add_blame(out, page->table, *row, format_text_rows);
    text_add(text, "\n");
    add_cause(text, *row);
    if (row_has(*row, VERDICT_CAUSE)) text_add(text, "\n\n");
  }
  size_t start = text->count;
  field_add_rows_left(text, table_rows_after(page->table, page->row_count));
  if (text->count > start) text_add(text, "\n\n");
  start = text->count;
  field_add_figures(text, page->table);
  text_add_format(text, "%sThe check %s: ", text->count > start ? "\n" : "", outcome(page));
  text_add_escaped(text, summary(page));
  text_add(text, ".\n");
}

static void verdict_as_markdown(Output *out, const Page *page) {
  Text words = {0};
  text_add_format(&out->text, "### The performance check %s\n", outcome(page));
  text_add(&words, "Outcome: ");
  text_add_escaped(&words, summary(page));
  text_add(&words, ".");
  format_markdown_paragraph(out, &words);
  const Table *benchmarks = &((const Verdict *)page->context)->benchmarks;
  if (benchmarks->rows.count) {
    text_add(&out->text, "\n");
    format_markdown_rows(out, benchmarks, benchmarks->rows.count);
  } else if (page->row_count) {
    text_add(&out->text, "\n");
    format_markdown_rows(out, page->table, page->row_count);
  }
  for (size_t i = 0; i < page->row_count; i++) {
    const Row *row = page->table->rows.items[i];
    text_add_escaped(&words, row->cells[VERDICT_MESSAGE].text);
    format_markdown_paragraph(out, &words);
    add_blame(out, page->table, row, format_markdown_rows);
    add_cause(&words, row);
    format_markdown_paragraph(out, &words);
  }
  format_markdown_footer(out, page);
  VECTOR_FREE(&words);
}

void verdict_print_none(const Error *why) {
  Output out = output_open(stdout);
  Text words = {0};
  text_add(&out.text, "### The performance check has no verdict\n");
  text_add(&words, "Cause: ");
  text_add_escaped(&words, why->text);
  format_markdown_paragraph(&out, &words);
  output_close(&out);
  VECTOR_FREE(&words);
}

bool verdict_print(Verdict *verdict, const Envelope *envelope, const PrintOptions *options, Error *err) {
  if (options->json) {
    VECTOR_PUSH(&verdict->table.figures,
                (Figure){{.key = "passed", .type = COLUMN_FLAG}, {.number = verdict->has_passed}});
    VECTOR_PUSH(&verdict->table.figures, (Figure){{.key = "summary", .type = COLUMN_TEXT}, {.text = verdict->summary}});
  }
  Format *format = options->markdown ? verdict_as_markdown : options->json || options->csv ? NULL : verdict_as_text;
  return print_table_as(&verdict->table, envelope, options, format, verdict, err);
}
