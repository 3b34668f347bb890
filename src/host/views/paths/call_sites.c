// A row for each of the sums of calls.
#include "views/paths/call_sites.h"

#include "base/map.h"
#include "query/cycles/metrics.h"
#include "query/inlined/inclusive.h"
#include "query/inlined/parts.h"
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
  PATH,
  FRAMES,
  SHARED_WITH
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
    [SHARED_WITH] = SHARED_WITH_COLUMN,
};

static const char *const kind_names[EDGE_KINDS] = {[EDGE_START] = "start",         [EDGE_CALL] = "call",
                                                   [EDGE_TAIL_CALL] = "tail call", [EDGE_JUMP] = "jump",
                                                   [EDGE_RECURSION] = "recursion", [EDGE_SIGNAL] = "signal",
                                                   [EDGE_STACK] = "new stack",     [EDGE_TRUNCATION] = "truncation"};

typedef struct {
  Query query;
  CostColumns columns;
  bool of_callers;
  const bool *chosen;  // by FrameId
  bool names_chosen;   // the pattern matched several functions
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

// The last of the frames is the callee, and the others are those at its site. The row is NULL if it is not wanted.
static Row *add_row(const Summer *summer, const Frame *frames, size_t count, const char *kind) {
  const Profile *profile = summer->query.profile;
  FrameId caller = frames->id, callee = frames[count - 1].id;
  FrameId other = summer->of_callers ? caller : callee, chosen = summer->of_callers ? callee : frames[count - 2].id;
  FrameId holder = frame_is_inlined(profile, other) ? caller : other;
  const ProfileFunction *function = frame_function(profile, holder);
  if (!summer->chosen[chosen] ||
      !selection_shows_frame(profile, &summer->query.selection, function ? holder : PROFILE_NONE))
    return NULL;
  const Frame *site = frames_telling_site(profile, frames, count - 1);
  Row *row = table_add_row(summer->table);
  row_set_text(row, NAME, frame_names(profile, other)->name);
  row_set_position(row, SITE_FILE, profile, site->file, site->line);
  row_set_text(row, KIND, kind);
  row_set_text(row, SHARED_WITH, view_shared_with(summer->table, profile, other));
  if (summer->names_chosen) row_set_text(row, OF, frame_names(profile, chosen)->name);
  if (site != frames && site->id != chosen) row_set_text(row, INLINED, frame_names(profile, site->id)->name);
  if (function) row_set_text(row, MODULE, profile->modules.items[function->module].name);
  frame_lists_set(row, PATH, frame_lists_new(summer->table, profile, frames, count));
  return row;
}

static void add_calls(Summer *summer, const bool *functions) {
  const Profile *profile = summer->query.profile;
  CallChoice choice = {.with_times = true};
  *(summer->of_callers ? &choice.callees : &choice.callers) = functions;
  CallSums sums = call_sums_make(&summer->query, choice);
  VECTOR_EACH(sum, &sums.all) {
    Frame frames[MAX_SITE_FRAMES + 1];
    size_t count = frames_at_site(profile, sum->caller, sum->edge, frames);
    frames[count] = frame_at_entry(profile, sum->callee);
    Row *row = add_row(summer, frames, count + 1, kind_names[sum->edge->kind]);
    if (row) set_figures(summer, row, sum);
    if (row && sum->edge->caller != PROFILE_NONE) row_set_number(row, ADDRESS, sum->edge->site);
  }
  call_sums_free(&sums);
}

// For each inlined call that may have a row, a copy inside it; else NULL. Sets the flags of the functions that hold
// them.
static const Copy **find_inlined_calls(Summer *summer, bool *functions) {
  const Profile *profile = summer->query.profile;
  const Copy **found = NULL;
  VECTOR_EACH(copy, &query_copies(&summer->query)->all) {
    FrameId holder = profile_whole_function(profile, copy->function);
    INLINED_CALLS_OUTWARDS(call, profile, copy->call) {
      uint32_t outer = profile->inlines.items[call].caller;
      bool is_chosen = summer->chosen[frame_of_inline(profile, call)];
      functions[holder] |= is_chosen && !summer->of_callers;
      if (!(summer->of_callers ? is_chosen
                               : summer->chosen[outer == PROFILE_NONE ? holder : frame_of_inline(profile, outer)]))
        continue;
      if (!found) found = memory_zeroed(profile->inlines.count, sizeof(const Copy *));
      if (!found[call]) found[call] = copy;
    }
  }
  return found;
}

static Row *add_inlined_row(const Summer *summer, uint32_t call, const Copy *inside) {
  const Profile *profile = summer->query.profile;
  Frame frames[MAX_SITE_FRAMES];
  PathEdge site = {.site = inside->address, .caller = inside->function};
  size_t count = frames_at_site(profile, profile_whole_function(profile, inside->function), &site, frames), depth = 0;
  INLINED_CALLS_OUTWARDS(outer, profile, call) depth++;
  return depth < count ? add_row(summer, frames, depth + 1, "inlined") : NULL;
}

static uint64_t name_key(const Profile *profile, FrameId frame) {
  const char *name = frame_names(profile, frame)->name;
  return hash_string(name);
}

// For callers: a function is one with the calls of its name that may have rows.
static void group_by_name(const Profile *profile, const Copy **found, uint32_t *groups) {
  Map firsts = {0};
  for (uint32_t call = 0; call < profile->inlines.count; call++) {
    if (!found[call]) continue;
    uint64_t key = name_key(profile, frame_of_inline(profile, call));
    if (!map_get(&firsts, key)) map_put(&firsts, key, profile->functions.count + call);
    groups[profile->functions.count + call] = (uint32_t)map_get(&firsts, key);
  }
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    uint64_t first = profile->functions.items[i].line_count ? map_get(&firsts, name_key(profile, i)) : 0;
    if (first) groups[i] = (uint32_t)first;
  }
  map_free(&firsts);
}

// For callees: a template may well be further out on the path too, so only a function inlined into itself is joined.
static void group_recursion(const Profile *profile, const Copy **found, uint32_t *groups) {
  for (uint32_t call = 0; call < profile->inlines.count; call++) {
    if (!found[call]) continue;
    uint32_t outer = profile->inlines.items[call].caller,
             holder = profile_whole_function(profile, found[call]->function);
    if (name_key(profile, frame_of_inline(profile, call)) ==
        name_key(profile, outer == PROFILE_NONE ? holder : frame_of_inline(profile, outer)))
      groups[profile->functions.count + call] =
          groups[outer == PROFILE_NONE ? holder : profile->functions.count + outer];
  }
}

// Also marks the calls that were made inside an inlined copy of their callee, whose costs are in these rows.
static void add_inlined_calls(Summer *summer, const Copy **found) {
  Query *query = &summer->query;
  const Profile *profile = query->profile;
  size_t count = profile->functions.count + profile->inlines.count;
  uint32_t *groups = memory_resize(NULL, count, sizeof *groups);
  for (uint32_t i = 0; i < count; i++) groups[i] = i;
  (summer->of_callers ? group_by_name : group_recursion)(profile, found, groups);
  bool *holders = memory_zeroed(profile->functions.count, sizeof *holders);
  for (size_t call = 0; call < profile->inlines.count; call++)
    if (found[call]) holders[profile_whole_function(profile, found[call]->function)] = true;
  for (uint32_t i = 0; i < profile->functions.count; i++) holders[i] = holders[profile_whole_function(profile, i)];
  InlinedCallCosts costs[MAX_SHOWN_METRICS] = {0};
  for (size_t i = 0; i < query->shown; i++)
    costs[i] = inlined_call_costs(query, &query->metrics.items[i], query->on_paths[i].inclusive,
                                  (Grouping){groups, count}, holders);
  for (uint32_t call = 0; call < profile->inlines.count; call++) {
    bool has_cost = false;
    for (size_t i = 0; found[call] && i < query->shown; i++) has_cost |= costs[i].inclusive[call] != 0;
    Row *row = has_cost ? add_inlined_row(summer, call, found[call]) : NULL;
    for (size_t i = 0; row && i < query->shown; i++) {
      cost_columns_set(&summer->columns, row, i, costs[i].own[call]);
      cost_columns_set_inclusive(&summer->columns, row, i, costs[i].inclusive[call]);
      if (costs[i].is_estimate[groups[profile->functions.count + call]])
        inlined_note_sharing(query, &query->metrics.items[i], row);
    }
  }
  VECTOR_EACH(node, &costs->nested) query->selection.paths.nodes.items[*node].is_nested |= summer->of_callers;
  for (size_t i = 0; i < query->shown; i++) inlined_call_costs_free(&costs[i]);
  free(groups);
  free(holders);
}

// A function and its inlined copies have one name.
static bool has_several_names(const Profile *profile, const bool *chosen) {
  const char *name = NULL;
  size_t functions = 0;
  for (FrameId frame = 0; frame < frame_id_limit(profile); frame++) {
    const ProfileFunction *function = frame_function(profile, frame);
    if (!chosen[frame] || (function && !function->instructions && !function->calls)) continue;
    if ((function && functions++) || (name && strcmp(name, frame_names(profile, frame)->name) != 0)) return true;
    name = frame_names(profile, frame)->name;
  }
  return false;
}

static void add_rows(Summer *summer, const char *pattern) {
  const Profile *profile = summer->query.profile;
  summer->names_chosen = has_several_names(profile, summer->chosen);
  bool *functions =
      memcpy(memory_zeroed(profile->functions.count, sizeof(bool)), summer->chosen, profile->functions.count);
  const Copy **found = find_inlined_calls(summer, functions);
  if (found) add_inlined_calls(summer, found);
  add_calls(summer, functions);
  free(found);
  free(functions);
  table_sort(summer->table, CALLS);
  table_sort(summer->table, INCLUSIVE);
  if (!summer->table->rows.count && !summer->table->notes.count)
    table_note(summer->table, "no call %s '%s' was counted", summer->of_callers ? "to" : "from", pattern);
}

bool call_sites_make(const Profile *profile, const CallSiteOptions *options, Table *table, Error *err) {
  *table = table_new(columns, COUNT_OF(columns), 0);
  Summer summer = {.of_callers = options->of_callers, .table = table};
  bool *chosen = NULL;
  Filter filter = cycles_prefer(profile, options->filter);
  bool done = query_open(profile, &filter, QUERY_OF_RUN, table, &summer.query, err) &&
              cost_columns_begin(&summer.columns, &summer.query, table, INSTRUCTIONS, INCLUSIVE, err) &&
              (chosen = selection_match_functions(profile, "the pattern", options->function, table, err));
  summer.query.selection.pinned = summer.chosen = chosen;
  done = done && query_weigh_paths(&summer.query, err);
  if (done) add_rows(&summer, options->function);
  done = done && cost_columns_end(&summer.columns, err);
  free(chosen);
  query_free(&summer.query);
  if (!done) table_free(table);
  return done;
}
