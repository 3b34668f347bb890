// The view by loop, where probes timed loops and counted no blocks.
#include "query/times.h"
#include "views/views.h"

enum { TIMES, ENTRIES = TIME_TOTAL_COLUMN_COUNT, DEPTH, FUNCTION, SOURCE_FILE, SOURCE_LINE, MODULE, ADDRESS, SPREAD };
static const Column loop_columns[] = {
    [TIMES] = TIME_TOTAL_COLUMNS,
    [ENTRIES] = {.key = "entries", .type = COLUMN_COUNT},
    [DEPTH] = {.key = "depth", .type = COLUMN_NUMBER},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH | COLUMN_LOCATES},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [SPREAD] = TIME_SPREAD_COLUMNS(COLUMN_DETAIL),
};

static void add_loop(const Profile *profile, const ProfileTimer *timer, const TimeSum *sum, Table *table) {
  const ProfileFunction *function = &profile->functions.items[timer->function];
  Row *row = table_add_row(table);
  times_set_totals(row, TIMES, sum);
  times_set_spread(row, SPREAD, sum);
  row_set_number(row, ENTRIES, sum->count);
  if (timer->depth) row_set_number(row, DEPTH, timer->depth);
  row_set_text(row, FUNCTION, function->names.name);
  row_set_text(row, MODULE, profile->modules.items[function->module].name);
  row_set_number(row, ADDRESS, timer->address);
  bool has_test = timer->test - function->address < function->size;
  const ProfileLine *line = profile_line_at(profile, function, has_test ? timer->test : timer->address);
  if (line) row_set_position(row, SOURCE_FILE, profile, line->file, line->line);
}

static void add_loops(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table) {
  (void)options;
  TimeSums sums = times_sum(profile, selection, TIMER_LOOP);
  bool *is_shown = memory_zeroed(sums.all.count, sizeof *is_shown);
  VECTOR_EACH(timer, &profile->timers) {
    const TimeSum *sum = timer->kind == TIMER_LOOP ? times_find(&sums, timer->function, timer->address) : NULL;
    if (!sum || is_shown[sum - sums.all.items]) continue;
    is_shown[sum - sums.all.items] = true;
    add_loop(profile, timer, sum, table);
  }
  free(is_shown);
  times_free_sums(&sums);
  if (!table->rows.count) table_note(table, "no timed loop ran in this code");
}

const View timed_loop_view = {.name = "loop", VIEW_COLUMNS(loop_columns), .add_rows = add_loops};
