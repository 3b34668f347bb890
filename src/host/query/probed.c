// Weighs costs by time, and lists the timed loops.
#include "query/probed.h"

#include <string.h>
#include <sys/param.h>

#include "query/times.h"
#include "views/views.h"

bool probed_check_counts(const Profile *profile, bool blocks_suffice, Error *err) {
  if (!profile_is_probed(profile) || (blocks_suffice && profile_has_option(profile, "--coverage=block"))) return true;
  return error_set(err,
                   "this profile has no instruction counts, because it comes from probes; record without --probe%s",
                   blocks_suffice ? ", or with --coverage block" : "");
}

void probed_weigh_paths(const Profile *profile, Selection *selection) {
  Paths *paths = &selection->paths;
  TimeSums times = times_sum(profile, selection, TIMER_PATH);
  paths->costs[0].instructions = 0;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    const PathEdge *edge = paths_edge(paths, node);
    const TimeSum *time = times_find(&times, edge->callee, node);
    bool ran = edge->kind != EDGE_RECURSION && (time || paths->costs[node].calls);
    paths->costs[node].instructions = MAX(time ? time->self_time_ns : 0, ran);
  }
  times_free_sums(&times);
  paths_sum_inclusive(paths);
}

static uint64_t *weigh(const Profile *profile, const Selection *selection, bool by_scope) {
  uint64_t *weights = memory_zeroed(by_scope ? profile->scopes.count : profile->functions.count, sizeof *weights);
  VECTOR_EACH(timer, &profile->timers) {
    if (timer->kind == TIMER_FUNCTION && selection->scopes[timer->scope] && selection->functions[timer->function])
      weights[by_scope ? timer->scope : timer->function] += MAX(timer->self_time_ns, 1);
  }
  return weights;
}

uint64_t *probed_weigh_functions(const Profile *profile, const Selection *selection) {
  return weigh(profile, selection, false);
}
uint64_t *probed_weigh_scopes(const Profile *profile, const Selection *selection) {
  return weigh(profile, selection, true);
}

void probed_restate(const Profile *profile, Table *table) {
  static const char *const counts[] = {"instructions", "inclusive", "rep_iterations"};
  if (!profile_is_probed(profile)) return;
  Column *columns = arena_copy(&table->arena, table->columns, table->column_count * sizeof *columns);
  table->columns = columns;
  table->whole = 0;
  VECTOR_EACH(timer, &profile->timers) table->whole += timer->kind == TIMER_FUNCTION ? MAX(timer->self_time_ns, 1) : 0;
  int own = table_find_column(table, "self_time_ns"), weight = table_find_column(table, "instructions");
  if (own < 0 && weight >= 0) columns[own = weight].key = "self_time_ns";
  if (own >= 0) columns[own].traits |= COLUMN_SHARE;
  for (size_t i = 0; i < COUNT_OF(counts); i++) {
    int column = table_find_column(table, counts[i]);
    if (column < 0) continue;
    columns[column].traits |= COLUMN_UNMEASURED;
    VECTOR_EACH(row, &table->rows)(*row)->present &= ~((uint64_t)1 << column);
  }
}

uint64_t probed_calls(const Profile *profile) {
  uint64_t calls = 0;
  VECTOR_EACH(function, &profile->functions) calls += function->calls;
  return calls;
}

enum { TIMES, ENTRIES = TIME_TOTAL_COLUMN_COUNT, DEPTH, FUNCTION, SOURCE_FILE, SOURCE_LINE, MODULE, ADDRESS, SPREAD };
static const Column loop_columns[] = {
    [TIMES] = TIME_TOTAL_COLUMNS,
    [ENTRIES] = {.key = "entries", .type = COLUMN_COUNT},
    [DEPTH] = {.key = "depth", .type = COLUMN_NUMBER},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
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
  if (line) view_set_position(row, SOURCE_FILE, profile, line->file, line->line);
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
