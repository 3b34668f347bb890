// The view by call path: a row for each node of the tree. Only the rows that will be shown are made.
#include <string.h>

#include "base/queue.h"
#include "query/paths/frames.h"
#include "query/times.h"
#include "views/paths/helpers.h"
#include "views/views.h"

enum {
  INSTRUCTIONS,
  INCLUSIVE,
  CALLS,
  TIMES,
  PATH = TIMES + TIME_TOTAL_COLUMN_COUNT,
  FRAMES,
  SITE_FILE,
  SITE_LINE,
  NAME,
  RECURSIVE_CALLS,
  SHARED_WITH
};
static const Column columns[] = {
    [INSTRUCTIONS] = INSTRUCTIONS_COLUMN,
    [INCLUSIVE] = INCLUSIVE_COLUMN,
    [CALLS] = CALLS_COLUMN,
    [TIMES] = TIME_TOTAL_COLUMNS,
    [PATH] = PATH_COLUMNS(0),
    [SITE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SITE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [RECURSIVE_CALLS] = {.key = "recursive_calls", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [SHARED_WITH] = SHARED_WITH_COLUMN,
};

static uint64_t recursive_calls(const Paths *paths, uint32_t node) {
  uint64_t calls = 0;
  for (uint32_t child = node + 1; child < paths->nodes.items[node].end; child = paths->nodes.items[child].end)
    if (paths_edge(paths, child)->kind == EDGE_RECURSION) calls += paths->calls[child];
  return calls;
}

static void add_row(Report *report, PathLister *lister, const TimeSums *times, uint32_t node) {
  const Profile *profile = lister->profile;
  const PathEdge *edge = paths_edge(lister->paths, node);
  uint64_t recursive = recursive_calls(lister->paths, node);
  Row *row = table_add_row(lister->table);
  cost_columns_set_all(&report->columns, row, report->query.on_paths, node);
  row_set_number(row, CALLS, lister->paths->calls[node] + recursive);
  times_set_totals(row, TIMES, times_find(times, edge->callee, node));
  frame_lists_set(row, PATH, path_lister_get(lister, node));
  Frame site[MAX_SITE_FRAMES];
  const Frame *place =
      frames_telling_site(profile, site, frames_at_site(profile, frame_of_callee(profile, edge), edge, site));
  row_set_position(row, SITE_FILE, profile, place->file, place->line);
  row_set_text(row, NAME, frame_names(profile, frame_of_callee(profile, edge))->name);
  row_set_text(row, SHARED_WITH, view_shared_with(lister->table, profile, frame_of_callee(profile, edge)));
  if (recursive) row_set_number(row, RECURSIVE_CALLS, recursive);
}

static bool has_row(const Query *query, uint32_t node) {
  const Selection *selection = &query->selection;
  const PathEdge *edge = paths_edge(&selection->paths, node);
  return (selection->nodes[node] || query->on_paths->own[node]) &&
         (query_reaches(query, node) || (selection->paths.calls[node] && query->metrics.items->is_instructions)) &&
         edge->kind != EDGE_RECURSION && selection_shows_frame(query->profile, selection, edge->callee);
}

// Its own cost is all that it stands for, so the rows still add up.
static size_t add_helpers_row(Report *report, PathLister *lister, const uint32_t *callers, uint32_t caller) {
  const Query *query = &report->query;
  const PathNode *nodes = lister->paths->nodes.items;
  Row *row = NULL;
  size_t count = 0;
  for (size_t i = 0; i < query->shown; i++) {
    uint64_t cost = 0;
    count = 0;
    for (uint32_t child = caller + 1; child < nodes[caller].end; child = nodes[child].end)
      for (uint32_t node = child; callers[child] && node < nodes[child].end; node++) {
        if (!has_row(query, node)) continue;
        cost += query->on_paths[i].own[node];
        count++;
      }
    if (!count) return 0;
    if (!row) row = table_add_row(lister->table);
    cost_columns_set(&report->columns, row, i, cost);
    cost_columns_set_inclusive(&report->columns, row, i, cost);
  }
  if (!row) return 0;
  const Profile *profile = lister->profile;
  Frame last[] = {frame_at_entry(profile, frame_of_callee(profile, paths_edge(lister->paths, caller))),
                  frame_at_entry(profile, frame_of_helpers(profile))};
  frame_lists_set(row, PATH, path_lister_get_with(lister, caller, last, COUNT_OF(last)));
  row_set_text(row, NAME, frame_names(profile, last[1].id)->name);
  return count;
}

static void add_helpers(Report *report, PathLister *lister, const uint32_t *callers) {
  size_t count = 0;
  for (uint32_t node = 1; node < lister->paths->nodes.count; node++)
    if (!callers[node]) count += add_helpers_row(report, lister, callers, node);
  if (count)
    table_note(lister->table, "%zu cheap paths within libraries are summed as [helpers]; --top 0 shows each", count);
}

static void add_paths(Report *report) {
  const Profile *profile = report->profile;
  const Selection *selection = &report->query.selection;
  const Paths *paths = &selection->paths;
  Table *table = report->table;
  if (!query_weigh_paths(&report->query, &(Error){0})) return;
  const char *sort = report->options->limit.sort;
  const uint64_t *ranks =
      sort ? cost_columns_find(&report->columns, sort, report->query.on_paths) : report->query.on_paths->own;
  size_t top = !sort || ranks || table_find_column(table, sort) <= CALLS ? report->options->limit.top : 0;
  PathLister lister = {.profile = profile, .paths = paths, .table = table};
  TimeSums times = times_sum(profile, selection, TIMER_PATH);
  Queue best = {0};  // the weakest is taken first
  uint32_t *callers = report->options->sums_helpers ? helpers_find_callers(&report->query) : NULL;
  if (callers) add_helpers(report, &lister, callers);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    if (!has_row(&report->query, node) || (callers && callers[node])) continue;
    if (!top) {
      add_row(report, &lister, &times, node);
      continue;
    }
    QueueItem item = {~(!sort || ranks ? ranks[node] : paths->calls[node] + recursive_calls(paths, node)), node};
    if (best.count < top || item.key < best.items[0].key) queue_add(&best, item);
    if (best.count > top) queue_take(&best);
    table->rows_left_out++;
  }
  VECTOR_EACH(item, &best) add_row(report, &lister, &times, item->index);
  table->rows_left_out -= best.count;
  free(callers);
  VECTOR_FREE(&best);
  times_free_sums(&times);
  path_lister_free(&lister);
}

const View path_view = {
    .name = "path", VIEW_COLUMNS(columns), .has_inclusive = true, .add_costs = add_paths, .has_paths = true};
