// A row for each of the sums of calls.
#include "views/paths/call_sites.h"

#include "query/paths/calls.h"
#include "query/paths/frames.h"
#include "query/times.h"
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
    [CALLS] = {.key = "calls", .type = COLUMN_COUNT},
    [TIME] = TIME_TOTAL_COLUMNS,
    [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [SITE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH | COLUMN_LOCATES},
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

static const char *const kind_names[EDGE_KINDS] = {[EDGE_START] = "start",         [EDGE_CALL] = "call",
                                                   [EDGE_TAIL_CALL] = "tail call", [EDGE_JUMP] = "jump",
                                                   [EDGE_RECURSION] = "recursion", [EDGE_SIGNAL] = "signal",
                                                   [EDGE_STACK] = "new stack",     [EDGE_TRUNCATION] = "truncation"};

typedef struct {
  Query query;
  CostColumns columns;
  bool of_callers;
  bool names_chosen;  // the pattern matched several functions
  Table *table;
} Summer;

static void set_figures(const Summer *summer, Row *row, const CallSum *sum) {
  for (size_t i = 0; i < summer->query.shown; i++) {
    cost_columns_set(&summer->columns, row, i, sum->own[i]);
    cost_columns_set_inclusive(&summer->columns, row, i, sum->inclusive[i]);
  }
  row_set_number(row, CALLS, sum->calls);
  if (sum->nested_calls) row_set_number(row, RECURSIVE, sum->nested_calls);
  if (!sum->is_timed) return;
  row_set_number(row, TIME, sum->time_ns);
  row_set_number(row, SELF_TIME, sum->self_time_ns);
}

static Row *add_row(const Summer *summer, FrameId caller, const PathEdge *edge) {
  const Profile *profile = summer->query.profile;
  Frame frames[MAX_SITE_FRAMES + 1];
  size_t count = frames_at_site(profile, caller, edge, frames);
  const Frame *site = frames_telling_site(profile, frames, count);
  frames[count] = frame_at_entry(profile, frame_of_callee(profile, edge));
  FrameId other = summer->of_callers ? caller : frames[count].id, chosen = summer->of_callers ? edge->callee : caller;

  Row *row = table_add_row(summer->table);
  row_set_text(row, NAME, frame_names(profile, other)->name);
  row_set_position(row, SITE_FILE, profile, site->file, site->line);
  row_set_text(row, KIND, kind_names[edge->kind]);
  if (summer->names_chosen) row_set_text(row, OF, frame_names(profile, chosen)->name);
  if (site != frames) row_set_text(row, INLINED, frame_names(profile, site->id)->name);
  const ProfileFunction *function = frame_function(profile, other);
  if (function) row_set_text(row, MODULE, profile->modules.items[function->module].name);
  if (edge->caller != PROFILE_NONE) row_set_number(row, ADDRESS, edge->site);
  frame_lists_set(row, PATH, frame_lists_new(summer->table, profile, frames, count + 1));
  return row;
}

static void add_rows(Summer *summer, const bool *chosen, const char *pattern) {
  const Profile *profile = summer->query.profile;
  size_t chosen_count = 0;
  for (size_t i = 0; i < profile->functions.count; i++)
    chosen_count += chosen[i] && (profile->functions.items[i].instructions || profile->functions.items[i].calls);
  summer->names_chosen = chosen_count > 1;
  CallChoice choice = {.with_times = true};
  *(summer->of_callers ? &choice.callees : &choice.callers) = chosen;
  CallSums sums = call_sums_make(&summer->query, choice);
  VECTOR_EACH(sum, &sums.all) {
    FrameId other = summer->of_callers ? sum->caller : sum->callee;
    if (selection_shows_frame(profile, &summer->query.selection, frame_function(profile, other) ? other : PROFILE_NONE))
      set_figures(summer, add_row(summer, sum->caller, sum->edge), sum);
  }
  call_sums_free(&sums);
  table_sort(summer->table, CALLS);
  table_sort(summer->table, INCLUSIVE);
  if (!summer->table->rows.count && !summer->table->notes.count)
    table_note(summer->table, "no call %s '%s' was counted", summer->of_callers ? "to" : "from", pattern);
}

bool call_sites_make(const Profile *profile, const CallSiteOptions *options, Table *table, Error *err) {
  *table = table_new(columns, COUNT_OF(columns), 0);
  Summer summer = {.of_callers = options->of_callers, .table = table};
  bool *chosen = NULL;
  bool done = query_open(profile, &options->filter, QUERY_OF_RUN, table, &summer.query, err) &&
              cost_columns_begin(&summer.columns, &summer.query, table, INSTRUCTIONS, INCLUSIVE, err) &&
              (chosen = selection_match_functions(profile, "the pattern", options->function, table, err));
  summer.query.selection.pinned = chosen;
  done = done && query_weigh_paths(&summer.query, err);
  if (done) add_rows(&summer, chosen, options->function);
  done = done && cost_columns_end(&summer.columns, err);
  free(chosen);
  query_free(&summer.query);
  if (!done) table_free(table);
  return done;
}
