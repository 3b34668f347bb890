// The formats of the table printer, one file each.
#pragma once

#include "cli/format/output.h"
#include "cli/format/printer.h"

typedef struct {
  const Table *table;
  size_t row_count;  // how many to print
  const Envelope *envelope;
  Words warnings;       // the envelope's, then the table's
  const void *context;  // for a command's own format
} Page;

typedef void Format(Output *out, const Page *page);
Format format_text, format_json, format_csv, format_markdown;

// print_table, in a command's own format unless that is NULL.
bool print_table_as(Table *table, const Envelope *envelope, const PrintOptions *options, Format *format,
                    const void *context, Error *err);

// The parts of format_markdown. A paragraph is plain text, which is left empty.
void format_markdown_rows(Output *out, const Table *table, size_t row_count);
void format_markdown_paragraph(Output *out, Text *words);
void format_markdown_footer(Output *out, const Page *page);

// The two halves of format_text, for summaries.
void format_text_title(Output *out, const char *prefix, const Envelope *envelope);
void format_text_rows(Output *out, const Table *table, size_t row_count);

void format_json_value(Text *text, const Column *column, Cell cell);
