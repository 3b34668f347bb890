// Chooses the format, the order and the number of rows.
#include "cli/format/printer.h"

#include <sys/param.h>

#include "base/suggest.h"
#include "cli/message.h"

enum { DEFAULT_TOP = 20 };

const Option print_options[] = {
    {"json", 0, OPTION_FLAG, offsetof(PrintOptions, json), .help = "print JSON, with every column"},
    {"csv", 0, OPTION_FLAG, offsetof(PrintOptions, csv), .help = "print CSV, with every column"},
    {"markdown", 0, OPTION_FLAG, offsetof(PrintOptions, markdown), .help = "print a Markdown table"},
    {"top", 0, OPTION_NUMBER, offsetof(PrintOptions, top), .value = "N",
     .help = "print the first N rows, or all for 0 (default: 20; all in JSON and CSV)"},
    {"sort", 0, OPTION_TEXT, offsetof(PrintOptions, sort), .value = "COLUMN",
     .help = "order the rows by a column: counts largest first, names from A to Z"},
    {0},
};

static bool sort_rows(Table *table, const char *key, Error *err) {
  int column = table_find_column(table, key);
  if (column >= 0 && table->columns[column].traits & COLUMN_UNMEASURED)
    return error_set(err, "--sort %s: this profile has no instruction counts, because it comes from probes", key);
  if (column >= 0) {
    Column *columns = arena_copy(&table->arena, table->columns, table->column_count * sizeof *columns);
    columns[column].traits |= COLUMN_ASKED_FOR;
    table->columns = columns;
    table_sort(table, column);
    return true;
  }
  Suggestions near = {.wanted = key};
  for (size_t i = 0; i < table->column_count; i++) suggest_offer(&near, table->columns[i].key);
  error_set(err, "--sort: this table has no column '%s'", key);
  if (!suggest_append(&near, "", err))
    for (size_t i = 0; i < table->column_count; i++)
      error_append(err, "%s %s", i ? "," : "; it has", table->columns[i].key);
  return false;
}

RowLimit print_row_limit(const PrintOptions *options) {
  size_t usual = options->json || options->csv ? 0 : DEFAULT_TOP;
  return (RowLimit){options->top.given ? options->top.value : usual, options->sort};
}

static size_t rows_to_show(const Table *table, const PrintOptions *options) {
  size_t top = print_row_limit(options).top;
  return top ? MIN(top, table->rows.count) : table->rows.count;
}

static Format *format_for(const PrintOptions *options) {
  if (options->json) return format_json;
  if (options->csv) return format_csv;
  return options->markdown ? format_markdown : format_text;
}

static void show_labels(Table *table) {
  int name = table_find_column(table, "name");
  for (size_t i = 0; i < table->column_count; i++) {
    if (!(table->columns[i].traits & COLUMN_NAMES_ROW)) continue;
    VECTOR_EACH(row, &table->rows) if (row_has(*row, i)) row_set(*row, (size_t)name, (*row)->cells[i]);
  }
}

bool print_table(Table *table, const Envelope *envelope, const PrintOptions *options, Error *err) {
  return print_table_as(table, envelope, options, NULL, NULL, err);
}

bool print_table_as(Table *table, const Envelope *envelope, const PrintOptions *options, Format *format,
                    const void *context, Error *err) {
  if (options->json + options->csv + options->markdown > 1)
    return error_set(err, "choose only one of --json, --csv and --markdown");
  if (options->sort && !sort_rows(table, options->sort, err)) return false;
  if (!options->json && !options->csv) show_labels(table);

  Page page = {.table = table, .row_count = rows_to_show(table, options), .envelope = envelope, .context = context};
  for (size_t i = 0; i < envelope->warning_count; i++) VECTOR_PUSH(&page.warnings, envelope->warnings[i]);
  VECTOR_EACH(note, &table->notes) VECTOR_PUSH(&page.warnings, *note);
  page.note = table_estimate_note(table, page.row_count);

  Output out = output_open(stdout);
  (format ? format : format_for(options))(&out, &page);
  output_close(&out);
  if (!options->json && !options->markdown) VECTOR_EACH(warning, &page.warnings) message_warn(*warning);
  if (options->csv && page.note) message_print("note: %s", page.note);
  VECTOR_FREE(&page.warnings);
  return true;
}
