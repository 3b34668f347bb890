// The view by source line: a row for each line in each function, and one for a function's code that has no line.
#include "base/map.h"
#include "profile/twins.h"
#include "query/code.h"
#include "views/views.h"

enum { COST, SOURCE_FILE, SOURCE_LINE, FUNCTION, MODULE, INLINED, SHARED };
static const Column columns[] = {
    [COST] = INSTRUCTIONS_COLUMN,
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [INLINED] = {.key = "inlined", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [SHARED] = SHARED_COLUMN,
};

typedef struct {
  uint64_t cost;
  bool has_lines;
} ModuleLines;

typedef struct {
  Report *report;
  ModuleLines *modules;
  uint32_t function;
  Map rows;  // of that function, by file and line
} LineCounter;

static uint64_t key_of(const ProfileLine *line) { return line ? (uint64_t)line->file << 32 | line->line : UINT64_MAX; }

static void charge_line(LineCounter *counter, const LineCost *cost, uint32_t index, const ProfileLine *line) {
  const Profile *profile = counter->report->profile;
  const ProfileFunction *function = &profile->functions.items[index];
  uint64_t key = key_of(line);
  Row *row = map_get_pointer(&counter->rows, key);
  if (row) {
    cost_columns_add(&counter->report->columns, row, cost->values);
    return;
  }
  map_put(&counter->rows, key, (uintptr_t)(row = report_add_values(counter->report, cost->values)));
  row_set_text(row, FUNCTION, function->names.name);
  row_set_text(row, MODULE, profile->modules.items[function->module].name);
  if (twins_share(profile, index)) row_set_number(row, SHARED, true);
  if (!line) return;
  row_set_position(row, SOURCE_FILE, profile, line->file, line->line);
  if (line->inlined != PROFILE_NONE)
    row_set_text(row, INLINED, profile->inline_names.items[profile->inlines.items[line->inlined].callee].name);
}

// Each different line that a twin has for the code gets the cost too.
static void charge_row(void *context, const LineCost *cost) {
  LineCounter *counter = context;
  const Profile *profile = counter->report->profile;
  if (cost->function != counter->function) map_free(&counter->rows);
  counter->function = cost->function;
  counter->modules[profile->functions.items[cost->function].module].cost += cost->values[0];
  charge_line(counter, cost, cost->function, cost->line);
  Map charged = {0};
  for (uint32_t twin = twins_first(profile, cost->function); twin < cost->function; twin++) {
    const ProfileLine *line = profile_line_at(profile, &profile->functions.items[twin], cost->address);
    if (!line || key_of(line) == key_of(cost->line) || map_get(&charged, key_of(line))) continue;
    map_put(&charged, key_of(line), 1);
    charge_line(counter, cost, twin, line);
    view_note_twins(counter->report->table);
  }
  map_free(&charged);
}

// Speaks of the programs and of the costliest module. That a library has no lines is seldom news.
static void note_missing_lines(const Profile *profile, const ModuleLines *modules, Table *table) {
  uint64_t most = 0;
  for (size_t i = 0; i < profile->modules.count; i++)
    if (modules[i].cost > most) most = modules[i].cost;
  size_t count = 0, costliest = 0;
  for (size_t i = 0; i < profile->modules.count; i++) {
    bool matters = profile->modules.items[i].is_program || modules[i].cost == most;
    if (!matters || !modules[i].cost || modules[i].has_lines) continue;
    if (!count++ || modules[i].cost > modules[costliest].cost) costliest = i;
  }
  if (!count) return;
  table_note(table,
             "no line data for %s%s, so those rows are whole functions; build with -g, or record with --debug-dir",
             profile->modules.items[costliest].name, count > 1 ? " and other programs" : "");
}

static void add_lines(Report *report) {
  const Profile *profile = report->profile;
  Query *query = &report->query;
  LineCounter counter = {report, .modules = memory_zeroed(profile->modules.count, sizeof(ModuleLines))};
  VECTOR_EACH(function, &profile->functions) counter.modules[function->module].has_lines |= function->line_count != 0;
  CodeCosts costs = code_costs_new(query, query->metrics.items, query->metrics.count);
  code_visit_lines(&costs, NULL, charge_row, &counter);
  note_missing_lines(profile, counter.modules, report->table);
  code_costs_free(&costs);
  map_free(&counter.rows);
  free(counter.modules);
}

const View line_view = {.name = "line",
                        VIEW_COLUMNS(columns),
                        .kind = QUERY_OF_CODE,
                        .add_costs = add_lines,
                        .with_own_code = &own_line_view};
