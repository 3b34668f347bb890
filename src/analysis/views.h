// The views behind report_make. Each adds its rows, in any order, to a table that has its columns.
#pragma once

#include "analysis/report.h"

typedef struct {
  const char *name;
  const Column *columns;  // the first is the cost
  size_t column_count;
  bool of_syscalls;
  void (*add_rows)(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table);
} View;

#define VIEW_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)
#define INSTRUCTIONS_COLUMN \
  { .key = "instructions", .type = COLUMN_COUNT, .traits = COLUMN_SHARE }

extern const View function_view, module_view, line_view, block_view, thread_view, process_view, syscall_view;
extern const View time_view, call_view;

// Adds a row with its cost.
Row *view_add_row(Table *table, uint64_t cost);
// Sets the file in `column` and the line in the next, where they are known.
void view_set_position(Row *row, size_t column, const Profile *profile, uint32_t file, uint32_t line);
