// The view by source file: the sums of its lines, wherever they were inlined.
#include "query/code.h"
#include "views/views.h"

enum { COST, SOURCE_FILE, MODULE, NAME };
const Column file_columns[] = {
    [COST] = INSTRUCTIONS_COLUMN,
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
};

void file_rows_add(FileRows *rows, uint32_t file, uint32_t module, const uint64_t *values) {
  Report *report = rows->report;
  uint64_t key = (uint64_t)file << 32 | (file == PROFILE_NONE ? module : 0);
  Row *row = map_get_pointer(&rows->rows, key);
  if (row) {
    cost_columns_add(&report->columns, row, values);
    return;
  }
  map_put(&rows->rows, key, (uintptr_t)(row = report_add_values(report, values)));
  const char *name = profile_file_path(report->profile, file);
  row_set_text(row, SOURCE_FILE, name);
  if (!name && module != PROFILE_NONE) {
    row_set_text(row, MODULE, report->profile->modules.items[module].name);
    name = arena_format(&report->table->arena, "[no source in %s]", row->cells[MODULE].text);
  }
  row_set_text(row, NAME, name ? name : OUTSIDE_OWN_CODE);
}

static void charge_row(void *context, const LineCost *cost) {
  FileRows *rows = context;
  const ProfileFunction *function = &rows->report->profile->functions.items[cost->function];
  file_rows_add(rows, cost->line ? cost->line->file : PROFILE_NONE, function->module, cost->values);
}

static void add_files(Report *report) {
  Query *query = &report->query;
  FileRows rows = {.report = report};
  CodeCosts costs = code_costs_new(query, query->metrics.items, query->metrics.count);
  code_visit_lines(&costs, NULL, charge_row, &rows);
  code_costs_free(&costs);
  map_free(&rows.rows);
}

const View file_view = {.name = "file",
                        VIEW_COLUMNS(file_columns),
                        .kind = QUERY_OF_CODE,
                        .with_own_code = &own_file_view,
                        .add_costs = add_files};
