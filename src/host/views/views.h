// The views behind report_make. Each adds its rows, in any order, to a table that has its columns.
#pragma once

#include "views/report.h"
#include "x86/decode.h"

// What report_make prepares in the selection. A view that needs paths fails on a profile without them.
typedef enum { NEEDS_NO_PATHS, NEEDS_PATHS_IF_SCOPED, NEEDS_PATHS, NEEDS_FILTERED_PATHS } ViewNeeds;

typedef struct {
  const char *name;
  const Column *columns;  // the first is the cost; NULL for those of function_view
  size_t column_count;
  bool of_syscalls;
  ViewNeeds needs;
  void (*add_rows)(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table);
  // In place of `needs` and add_rows, for a view that can fail. It explains an empty table.
  bool (*make)(const Profile *profile, Selection *selection, const ReportOptions *options, Table *table, Error *err);
} View;

#define VIEW_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)
#define INSTRUCTIONS_COLUMN \
  { .key = "instructions", .type = COLUMN_COUNT, .traits = COLUMN_SHARE }
#define INCLUSIVE_COLUMN \
  { .key = "inclusive", .type = COLUMN_COUNT, .traits = COLUMN_SHARE }
#define CALLS_COLUMN \
  { .key = "calls", .type = COLUMN_COUNT }
#define LABEL_COLUMN \
  { .key = "label", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL | COLUMN_NAMES_ROW }
#define DISASSEMBLY_COLUMN \
  { "disassembly", COLUMN_LIST, COLUMN_BELOW, listing_columns, COUNT_OF(listing_columns) }

extern const Column listing_columns[2];
extern const View path_view, path_block_view, own_function_view, own_line_view;
extern const View function_view, module_view, line_view, block_view, thread_view, process_view, region_view,
    syscall_view;
extern const View time_view, call_view;
extern const View instruction_view, loop_view, timed_loop_view, rank_view, finding_view, object_view;

// Adds a row with its cost.
Row *view_add_row(Table *table, uint64_t cost);
// Sets the file in `column` and the line in the next, where they are known.
void view_set_position(Row *row, size_t column, const Profile *profile, uint32_t file, uint32_t line);
// The value of a DISASSEMBLY_COLUMN.
const List *view_disassemble(const ProfileBlock *block, Table *table);
// Notes why a table has no rows. `counted` is a plural.
void view_explain_emptiness(const char *counted, const Filter *filter, Table *table);

// These fill in a row with function_view's columns. `module` may be NULL; so may `costs`, from
// selection_function_costs.
void view_describe_names(Row *row, const ProfileNames *names, const char *module);
void view_describe_function(Row *row, const Profile *profile, uint32_t index, const PathCost *costs);

// `line` is NULL for code that has none.
typedef void LineCharger(void *context, const ProfileLine *line, uint64_t instructions);
// Charges each instruction of a block to its line.
void view_split_by_line(const Profile *profile, const ProfileBlock *block, uint64_t executions, Decoder *decoder,
                        LineCharger *charge, void *context);
