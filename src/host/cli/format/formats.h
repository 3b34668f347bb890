// The formats of the table printer, one file each.
#pragma once

#include "cli/format/output.h"
#include "cli/options.h"
#include "query/table.h"

typedef struct {
  const char *key;
  uint64_t value;
} Total;

// What is said of the run as a whole, around the rows. Everything is borrowed.
typedef struct {
  const char *const *command;
  size_t command_count;
  bool has_exit_status;  // false in a snapshot, or if nobody saw the program end
  int exit_status;
  bool complete;
  const char *const *warnings;
  size_t warning_count;
  const char *const *may_vary;
  size_t may_vary_count;
  const Total *totals;  // text shows the first
  size_t total_count;
} Envelope;

typedef struct {
  const Table *table;
  size_t row_count;  // how many to print
  const Envelope *envelope;
  Words warnings;       // the envelope's, then the table's
  const char *note;     // under the rows, or NULL
  const void *context;  // for a command's own format
} Page;

typedef void Format(Output *out, const Page *page);
Format format_text, format_json, format_csv, format_markdown;

// The parts of format_markdown. A paragraph is plain text, which is left empty.
void format_markdown_rows(Output *out, const Table *table, size_t row_count);
void format_markdown_paragraph(Output *out, Text *words);
void format_markdown_footer(Output *out, const Page *page);

// The two halves of format_text, for summaries.
void format_text_title(Output *out, const char *prefix, const Envelope *envelope);
void format_text_rows(Output *out, const Table *table, size_t row_count);

void format_json_value(Text *text, const Column *column, Cell cell);
