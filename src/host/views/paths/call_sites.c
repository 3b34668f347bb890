// Sums the nodes of the tree by caller and edge.
#include "views/paths/call_sites.h"

#include "base/map.h"
#include "query/paths/frames.h"
#include "query/probed.h"
#include "query/times.h"
#include "views/metric_views.h"
#include "views/views.h"

enum {
  INCLUSIVE,
  CALLS,
  TIME,
  SELF_TIME,
  NAME,
  SITE_FILE,
  SITE_LINE,
  KIND,
  OF,
  INLINED,
  MODULE,
  ADDRESS,
  INSTRUCTIONS,
  RECURSIVE,
  PATH
};
static const Column columns[] = {
    [INCLUSIVE] = INCLUSIVE_COLUMN,
    [CALLS] = CALLS_COLUMN,
    [TIME] = TIME_TOTAL_COLUMNS,
    [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [SITE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SITE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [KIND] = {.key = "kind", .type = COLUMN_TEXT},
    [OF] = {.key = "of", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [INLINED] = {.key = "inlined", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS, .traits = COLUMN_DETAIL},
    [INSTRUCTIONS] = {.key = "instructions", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [RECURSIVE] = {.key = "recursive_calls", .type = COLUMN_COUNT},
    [PATH] = PATH_COLUMNS(COLUMN_DETAIL),
};

static const char *const kind_names[EDGE_KINDS] = {
    [EDGE_START] = "start",         [EDGE_CALL] = "call",     [EDGE_TAIL_CALL] = "tail call", [EDGE_JUMP] = "jump",
    [EDGE_RECURSION] = "recursion", [EDGE_SIGNAL] = "signal", [EDGE_STACK] = "new stack"};

typedef struct {
  const Profile *profile;
  const Selection *selection;
  const bool *chosen;
  bool of_callers;
  bool names_subject;  // the pattern matched several functions
  Table *table;
  Map rows;  // by the caller's frame and the edge
  TimeSums times;
} Summer;

static Row *add_row(const Summer *summer, FrameId caller, const PathEdge *edge) {
  const Profile *profile = summer->profile;
  Frame frames[MAX_SITE_FRAMES + 1];
  size_t count = frames_at_site(profile, caller, edge, frames);
  const Frame *site = frames_telling_site(profile, frames, count);
  frames[count] = frame_at_entry(profile, frame_of_callee(profile, edge));
  FrameId other = summer->of_callers ? caller : frames[count].id, subject = summer->of_callers ? edge->callee : caller;

  Row *row = view_add_row(summer->table, 0);
  row_set_number(row, CALLS, 0);
  row_set_number(row, INSTRUCTIONS, 0);
  row_set_text(row, NAME, frame_names(profile, other)->name);
  view_set_position(row, SITE_FILE, profile, site->file, site->line);
  row_set_text(row, KIND, kind_names[edge->kind]);
  if (summer->names_subject) row_set_text(row, OF, frame_names(profile, subject)->name);
  if (site != frames) row_set_text(row, INLINED, frame_names(profile, site->id)->name);
  const ProfileFunction *function = frame_function(profile, other);
  if (function) row_set_text(row, MODULE, profile->modules.items[function->module].name);
  if (edge->caller != PROFILE_NONE) row_set_number(row, ADDRESS, edge->site);
  frame_lists_set(row, PATH, frame_lists_new(summer->table, profile, frames, count + 1));
  return row;
}

static void add_node(Summer *summer, uint32_t index) {
  const Paths *paths = &summer->selection->paths;
  const PathNode *node = &paths->nodes.items[index];
  const PathEdge *edge = paths_edge(paths, index), *outer = paths_edge(paths, node->parent);
  uint32_t subject = summer->of_callers ? edge->callee : outer->callee;
  uint32_t other = summer->of_callers ? outer->callee : edge->callee;
  PathCost cost = paths->costs[index];
  if (subject == PROFILE_NONE || !summer->chosen[subject] || !node->parent || (!cost.inclusive && !cost.calls) ||
      (!cost.inclusive && !summer->selection->nodes[index]) ||
      !selection_shows_frame(summer->profile, summer->selection, other))
    return;
  FrameId caller = frame_of_callee(summer->profile, outer);
  uint64_t key = (uint64_t)caller << 32 | node->edge;
  Row *row = map_get_pointer(&summer->rows, key);
  if (!row) map_put(&summer->rows, key, (uintptr_t)(row = add_row(summer, caller, edge)));
  row->cells[CALLS].number += cost.calls;
  const TimeSum *time = summer->times.all.count ? times_find(&summer->times, edge->callee, index) : NULL;
  if (time) {
    row_set_number(row, TIME, row->cells[TIME].number + (node->is_nested ? 0 : time->time_ns));
    row_set_number(row, SELF_TIME, row->cells[SELF_TIME].number + time->self_time_ns);
  }
  if (node->is_nested) {
    row_set_number(row, RECURSIVE, row->cells[RECURSIVE].number + cost.calls);
    return;
  }
  row->cells[INCLUSIVE].number += cost.inclusive;
  row->cells[INSTRUCTIONS].number += cost.instructions;
}

static void add_rows(Summer *summer, const char *pattern) {
  size_t subjects = 0;
  for (size_t i = 0; i < summer->profile->functions.count; i++)
    subjects += summer->chosen[i] &&
                (summer->profile->functions.items[i].instructions || summer->profile->functions.items[i].calls);
  summer->names_subject = subjects > 1;
  summer->times = times_sum(summer->profile, summer->selection, TIMER_PATH);
  for (uint32_t node = 1; node < summer->selection->paths.nodes.count; node++) add_node(summer, node);
  map_free(&summer->rows);
  times_free_sums(&summer->times);
  table_sort(summer->table, CALLS);
  table_sort(summer->table, INCLUSIVE);
  if (!summer->table->rows.count && !summer->table->notes.count)
    table_note(summer->table, "no call %s '%s' was counted", summer->of_callers ? "to" : "from", pattern);
}

bool call_sites_make(const Profile *profile, const CallSiteOptions *options, Table *table, Error *err) {
  *table = table_new(columns, COUNT_OF(columns), profile->run.instructions);
  if (!metric_view_begin(profile, &options->filter, table, err)) return false;
  Selection selection;
  bool *chosen = NULL;
  bool done = selection_make(profile, &options->filter, false, &selection, table, err) &&
              selection_open_paths(profile, &selection, err) &&
              (chosen = selection_match_functions(profile, "the pattern", options->function, table, err));
  if (done) {
    selection_filter_paths(&selection);
    add_rows(&(Summer){profile, &selection, chosen, options->of_callers, .table = table}, options->function);
    probed_restate(profile, table);
    metric_view_end(profile, &options->filter, table);
  } else {
    table_free(table);
  }
  free(chosen);
  selection_free(&selection);
  return done;
}
