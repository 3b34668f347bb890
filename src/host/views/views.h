// The views behind report_make. Each adds its rows, in any order, to a table that has its columns.
#pragma once

#include "base/map.h"
#include "profile/twins.h"
#include "query/paths/frames.h"
#include "views/cost_columns.h"
#include "views/report_options.h"

typedef struct {
  const Profile *profile;
  const ReportOptions *options;
  Table *table;
  Query query;
  CostColumns columns;  // for add_costs
} Report;

typedef struct View {
  const char *name;
  const Column *columns;  // the first is the cost; NULL for those of function_view
  size_t column_count;
  QueryKind kind;
  bool has_inclusive;                // in its second column
  bool has_paths;                    // in its rows, so --own-code can shorten them
  const struct View *with_own_code;  // or the view that takes its place then
  bool lists_last;                   // its last column is only for --disassemble
  // A view has one of these. The first shows any metrics.
  void (*add_costs)(Report *report);
  void (*add_rows)(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table);
  const char *metric;  // the one that add_rows counts, or NULL
  // For a view that can fail. It orders its rows, and explains an empty table.
  bool (*make)(Report *report, Error *err);
} View;

#define VIEW_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)
#define LABEL_COLUMN \
  { .key = "label", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL | COLUMN_NAMES_ROW }
#define DISASSEMBLY_COLUMN \
  { "disassembly", COLUMN_LIST, COLUMN_BELOW, listing_columns, .item_column_count = COUNT_OF(listing_columns) }

extern const Column listing_columns[2];
extern const View path_view, path_block_view, own_function_view, own_line_view, source_function_view;
extern const View function_view, module_view, line_view, block_view, thread_view, process_view, region_view,
    syscall_view;
extern const View time_view, call_view, benchmark_view;
extern const View instruction_view, loop_view, timed_loop_view, rank_view, finding_view, object_view, metric_view;

extern const View file_view, own_file_view;

#define OUTSIDE_OWN_CODE "[outside own code]"

// The rows of the views by file. Start with a zeroed one, and set `report`.
typedef struct {
  Report *report;
  Map rows;
} FileRows;

// Code with no file is in a row for its module; either may be PROFILE_NONE.
void file_rows_add(FileRows *rows, uint32_t file, uint32_t module, const uint64_t *values);
extern const Column file_columns[4];

// Adds a row with its cost.
Row *view_add_row(Table *table, uint64_t cost);
// The value of a DISASSEMBLY_COLUMN.
const List *view_disassemble(const ProfileBlock *block, Table *table);
// Notes why a table has no rows. `counted` is a plural.
void view_explain_emptiness(const char *counted, const Filter *filter, Table *table);

// The costs of each of the report's metrics. `member` is the offset of an index in a ProfileScope, which `regrouping`
// may lead on to another. Free the result with report_free_costs.
Costs *report_by_scope(Report *report, size_t member, const uint32_t *regrouping, size_t count);
Costs *report_by_function(Report *report, bool wants_inclusive);
void report_free_costs(const Report *report, Costs *costs);
// Adds a row with the costs at an index, unless they are all 0. Else NULL.
Row *report_add_row(Report *report, const Costs *costs, size_t index);
// Adds a row with a value for each metric.
Row *report_add_values(Report *report, const uint64_t *values);

// These fill in a row with function_view's columns. `module` may be NULL, and `calls` is for each function, or NULL.
void view_describe_names(Row *row, const ProfileNames *names, const char *module);
void view_describe_function(Row *row, Report *report, uint32_t index, const uint64_t *calls);
// Each function's own cost in a metric; NULL if the profile lacks that. The caller frees the result.
uint64_t *view_function_column(Report *report, const Metric *metric);

// For functions that share their code, and for their lines.
#define SHARED_WITH_COLUMN \
  { .key = "shared_with", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL | COLUMN_LOCATES }
// The text for that column; NULL for a frame that is inlined or has its code to itself.
static inline const char *view_shared_with(Table *table, const Profile *profile, FrameId frame) {
  return frame_function(profile, frame) ? twins_other_names(profile, frame, &table->arena) : NULL;
}
#define SHARED_COLUMN \
  { .key = "shared", .type = COLUMN_FLAG, .traits = COLUMN_LOCATES }
static inline void view_note_twins(Table *table) {
  table_note(table,
             "identical functions were folded into one, so each shows the count of their shared code; "
             "to part them, link without --icf and compile with -fno-ipa-icf");
}
