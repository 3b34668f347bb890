// The one table printer: text, JSON, CSV and Markdown.
#pragma once

#include "cli/format/formats.h"

typedef struct {
  bool json, csv, markdown;
  OptionalNumber top;
  const char *sort;
} PrintOptions;

// --json, --csv, --markdown, --top and --sort; they store into a PrintOptions.
extern const Option print_options[];

// Borrows from the options.
RowLimit print_row_limit(const PrintOptions *options);

// Sorts the table if --sort asks, and prints it on standard output. The envelope's warnings and the table's notes go
// into the JSON, under the Markdown, and otherwise to standard error. Fails on conflicting options or an unknown
// column, before printing anything. Write errors are reported when census exits.
bool print_table(Table *table, const Envelope *envelope, const PrintOptions *options, Error *err);
// print_table, in a command's own format unless that is NULL.
bool print_table_as(Table *table, const Envelope *envelope, const PrintOptions *options, Format *format,
                    const void *context, Error *err);
