// The one table printer: text, JSON, CSV and Markdown.
#pragma once

#include "cli/options.h"
#include "query/table.h"

typedef struct {
  bool json, csv, markdown;
  OptionalNumber top;
  const char *sort;
} PrintOptions;

// --json, --csv, --markdown, --top and --sort; they store into a PrintOptions.
extern const Option print_options[];

// Borrows from the options.
RowLimit print_row_limit(const PrintOptions *options);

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

// Sorts the table if --sort asks, and prints it on standard output. The envelope's warnings and the table's notes go
// into the JSON, under the Markdown, and otherwise to standard error. Fails on conflicting options or an unknown
// column, before printing anything. Write errors are reported when census exits.
bool print_table(Table *table, const Envelope *envelope, const PrintOptions *options, Error *err);
