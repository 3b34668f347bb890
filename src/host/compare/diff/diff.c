// Makes the rows of each view of a comparison.
#include "compare/diff/diff.h"

#include <string.h>
#include <sys/param.h>

#include "compare/diff/path_changes.h"
#include "compare/diff/soundness.h"
#include "query/paths/frames.h"

enum { SHORT_BUILD_ID = 12, MAX_CHANGED_LIBRARIES = 20 };

static const Column columns[DIFF_COLUMN_COUNT] = {
    [DIFF_CHANGE] = {.key = "change", .type = COLUMN_CHANGE},
    [DIFF_PERCENT] = {.key = "percent", .type = COLUMN_REAL, .traits = COLUMN_PERCENT},
    [DIFF_OLD] = {.key = "old", .type = COLUMN_COUNT},
    [DIFF_NEW] = {.key = "new", .type = COLUMN_COUNT},
    [DIFF_NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [DIFF_PATH] = {"path", COLUMN_LIST, 0, path_item_columns, COUNT_OF(path_item_columns)},
    [DIFF_FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [DIFF_STATUS] = {.key = "status", .type = COLUMN_TEXT},
    [DIFF_CALLED_FROM] = {.key = "called_from", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [DIFF_MODULE] = {.key = "module", .type = COLUMN_TEXT},
    [DIFF_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [DIFF_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [DIFF_OLD_LINE] = {.key = "old_line", .type = COLUMN_NUMBER, .traits = COLUMN_DETAIL},
    [DIFF_FULL_NAME] = {.key = "full_name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [DIFF_OLD_BUILD_ID] = {.key = "old_build_id", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [DIFF_NEW_BUILD_ID] = {.key = "new_build_id", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

const char *diff_view_name(unsigned view) {
  static const char *const names[DIFF_VIEW_COUNT] = {"function", "line", "module", "path", "region"};
  return view < DIFF_VIEW_COUNT ? names[view] : NULL;
}

Table diff_table_new(void) { return table_new(columns, DIFF_COLUMN_COUNT, 0); }

void diff_set_columns(Table *table, DiffView view) {
  Column *shown = arena_copy(&table->arena, columns, sizeof columns);
  if (view == DIFF_BY_PATH) shown[DIFF_NAME].traits |= COLUMN_DETAIL;
  if (view == DIFF_BY_LINE) {
    shown[DIFF_NAME].traits = COLUMN_PATH;
    shown[DIFF_MODULE].traits = shown[DIFF_FILE].traits = shown[DIFF_LINE].traits = COLUMN_DETAIL;
  }
  table->columns = shown;
}

static int64_t change_of(uint64_t old, uint64_t new) { return (int64_t)(new - old); }

static double percent_of(uint64_t old, uint64_t new) { return 100 * (double)change_of(old, new) / (double)old; }

void diff_set_values(Row *row, uint64_t old, uint64_t new) {
  row->present &= ~(uint64_t)(1 << DIFF_PERCENT);
  row_set(row, DIFF_CHANGE, (Cell){.change = change_of(old, new)});
  if (old) row_set(row, DIFF_PERCENT, (Cell){.real = percent_of(old, new)});
  row_set_number(row, DIFF_OLD, old);
  row_set_number(row, DIFF_NEW, new);
}

static Row *add_row(Table *table, const char *name, uint64_t old, uint64_t new, bool old_ran, bool new_ran) {
  Row *row = table_add_row(table);
  diff_set_values(row, old, new);
  row_set_text(row, DIFF_NAME, name);
  row_set_text(row, DIFF_STATUS, !old_ran ? "added" : !new_ran ? "removed" : old == new ? "same" : "changed");
  return row;
}

void diff_forget_old(Row *row) {
  row->present &= ~(uint64_t)(1 << DIFF_CHANGE | 1 << DIFF_PERCENT | 1 << DIFF_OLD | 1 << DIFF_STATUS);
}

static const char *module_name(const Comparison *comparison, const CostPair *function) {
  return pair_item(&comparison->pairs[LEVEL_MODULE].items[comparison_module_of(comparison, function)])->name;
}

Row *diff_add_pair(Table *table, const Comparison *comparison, CostLevel level, const CostPair *pair, CostKind kind) {
  const CostItem *item = pair_item(pair), *old = pair->of[SIDE_OLD], *new = pair->of[SIDE_NEW];
  Row *row = add_row(table, item->name, pair_value(pair, SIDE_OLD, kind), pair_value(pair, SIDE_NEW, kind),
                     cost_item_ran(old), cost_item_ran(new));
  row_set_text(row, DIFF_OLD_BUILD_ID, old ? old->build_id : NULL);
  row_set_text(row, DIFF_NEW_BUILD_ID, new ? new->build_id : NULL);
  if (level != LEVEL_FUNCTION) return row;
  row_set_text(row, DIFF_FULL_NAME, item->unnamed_size ? item->name : item->full_name);
  row_set_text(row, DIFF_MODULE, module_name(comparison, pair));
  row_set_text(row, DIFF_FILE, item->file);
  if (item->line) row_set_number(row, DIFF_LINE, item->line);
  return row;
}

Row *diff_add_line(Table *table, const Comparison *comparison, const LineChange *change) {
  const CostLine *old = change->of[SIDE_OLD], *line = change->of[change->of[SIDE_NEW] != NULL];
  const char *function = pair_item(change->function)->name;
  char *name = line->file ? memory_format("%s:%u", basename(line->file), line->line) : memory_format("%s", function);
  Row *row = add_row(table, arena_string(&table->arena, name), line_change_value(change, SIDE_OLD),
                     line_change_value(change, SIDE_NEW), old, change->of[SIDE_NEW]);
  free(name);
  row_set_text(row, DIFF_FUNCTION, function);
  row_set_text(row, DIFF_MODULE, module_name(comparison, change->function));
  row_set_text(row, DIFF_FILE, line->file);
  if (line->line) row_set_number(row, DIFF_LINE, line->line);
  if (old && old->line) row_set_number(row, DIFF_OLD_LINE, old->line);
  if (change->is_old_unknown) diff_forget_old(row);
  return row;
}

static bool add_pairs(const Comparison *comparison, CostLevel level, CostKind kind, Table *table, Error *err) {
  if (level == LEVEL_REGION && comparison->is_filtered)
    return error_set(err, "regions cannot be filtered by function; use --region, and --by function");
  for (Side side = 0; side < SIDE_COUNT; side++)
    if (!comparison->runs[side]->profile && !comparison->runs[side]->items[level].count)
      return error_set(err, "the baseline lists no %ss", cost_level_name(level));
  VECTOR_EACH(pair, &comparison->pairs[level]) {
    if (pair->is_chosen && pair_value(pair, SIDE_OLD, kind) != pair_value(pair, SIDE_NEW, kind))
      diff_add_pair(table, comparison, level, pair, kind);
  }
  return true;
}

static bool add_lines(const Comparison *comparison, CostKind kind, Table *table, Error *err) {
  if (cost_is_inclusive(kind)) return error_set(err, "lines have only their own costs, not %s", cost_name(kind));
  if (!comparison->runs[SIDE_NEW]->profile) return error_set(err, "--by line needs a profile as NEW, not a baseline");
  LineChanges changes = line_changes_find(comparison, kind, false);
  bool lacks_old = false, lacks_lines = false;
  VECTOR_EACH(change, &changes) {
    const CostPair *function = change->function;
    lacks_old |= change->is_old_unknown && pair_value(function, SIDE_OLD, kind) != pair_value(function, SIDE_NEW, kind);
    if (change->is_old_unknown) continue;
    lacks_lines |= !row_has(diff_add_line(table, comparison, change), DIFF_FILE) && !pair_item(function)->is_system;
  }
  if (lacks_old) table_note(table, "some functions changed whose lines the baseline does not list; see --by function");
  if (lacks_lines) table_note(table, "rows without a line are whole functions; build with -g for their lines");
  VECTOR_FREE(&changes);
  return true;
}

static uint64_t path_value(const PathCost *cost, CostKind kind) {
  return kind == COST_INSTRUCTIONS ? cost->instructions : kind == COST_INCLUSIVE ? cost->inclusive : cost->calls;
}

static bool add_paths(const Comparison *comparison, CostKind kind, Table *table, Error *err) {
  if (kind > COST_CALLS) return error_set(err, "paths have instructions, inclusive and calls, not %s", cost_name(kind));
  PathChanges changes;
  bool is_found = path_changes_find(comparison, &changes, err);
  const List **lists = memory_zeroed(changes.nodes.count, sizeof(List *));
  for (size_t node = 1; is_found && node < changes.nodes.count; node++) {
    TrieNode link = changes.trie.nodes.items[node];
    const char *name = path_change_name(comparison, link.label);
    List *list = table_new_list(table, &columns[DIFF_PATH], 1);
    row_set_text(list->rows[0], 0, name);
    list->before = lists[link.parent];
    lists[node] = list;
    const PathCost *old = &changes.nodes.items[node].of[SIDE_OLD], *new = &changes.nodes.items[node].of[SIDE_NEW];
    if (path_value(old, kind) == path_value(new, kind)) continue;
    Row *row = add_row(table, name, path_value(old, kind), path_value(new, kind), old->inclusive, new->inclusive);
    row_set(row, DIFF_PATH, (Cell){.list = list});
  }
  free(lists);
  path_changes_free(&changes);
  return is_found;
}

bool diff_require(const Comparison *comparison, Side side, CostKind kind, Error *err) {
  return costs_have(comparison->runs[side], kind) ||
         error_set(err, "the %s run did not measure %s; %s", side_name(side), cost_name(kind),
                   costs_remedy(comparison->runs[side], kind));
}

// A merge that missed a file costs less, and would hide a rise.
static void note_rank_counts(const Comparison *comparison, Table *table) {
  const Profile *old = comparison->runs[SIDE_OLD]->profile, *new = comparison->runs[SIDE_NEW]->profile;
  if (!old || !new) return;
  size_t old_count = MAX(old->ranks.count, 1), new_count = MAX(new->ranks.count, 1);
  if (old_count != new_count) table_note(table, "the number of ranks changed from %zu to %zu", old_count, new_count);
}

void diff_note_differences(const Comparison *comparison, Table *table) {
  note_rank_counts(comparison, table);
  for (Side side = 0; side < SIDE_COUNT; side++)
    VECTOR_EACH(note, &comparison->runs[side]->notes) table_note(table, "the %s run: %s", side_name(side), *note);
  size_t count = 0;
  VECTOR_EACH(pair, &comparison->pairs[LEVEL_MODULE]) {
    const CostItem *old = pair->of[SIDE_OLD], *new = pair->of[SIDE_NEW];
    if (!old || !new || !old->build_id || !new->build_id || strcmp(old->build_id, new->build_id) == 0) continue;
    if ((!new->is_program || new->is_system) && count++ < MAX_CHANGED_LIBRARIES)
      table_note(table, "the build id of %s changed from %.*s to %.*s", new->name, SHORT_BUILD_ID, old->build_id,
                 SHORT_BUILD_ID, new->build_id);
  }
  if (count > MAX_CHANGED_LIBRARIES)
    table_note(table, "the build ids of %zu more libraries changed", count - MAX_CHANGED_LIBRARIES);
}

void diff_add_totals(const Comparison *comparison, CostKind kind, Table *table) {
  const CostPair *run = comparison->pairs[LEVEL_RUN].items;
  uint64_t old = pair_value(run, SIDE_OLD, kind), new = pair_value(run, SIDE_NEW, kind);
  VECTOR_PUSH(&table->figures, (Figure){columns[DIFF_OLD], {.number = old}});
  VECTOR_PUSH(&table->figures, (Figure){columns[DIFF_NEW], {.number = new}});
  VECTOR_PUSH(&table->figures, (Figure){columns[DIFF_CHANGE], {.change = change_of(old, new)}});
  if (old) VECTOR_PUSH(&table->figures, (Figure){columns[DIFF_PERCENT], {.real = percent_of(old, new)}});
}

static void note_doubts(const Comparison *comparison, Table *table) {
  Error why;
  for (Side side = 0; side < SIDE_COUNT; side++) {
    const Profile *profile = comparison->runs[side]->profile;
    if (profile && !run_is_sound(profile, 0, &why))
      table_note(table, "the %s run may be broken: %s", side_name(side), why.text);
  }
  if (!runs_are_comparable(comparison->runs[SIDE_OLD], comparison->runs[SIDE_NEW], &why))
    table_note(table, "these runs are not comparable: %s", why.text);
}

bool diff_fill(const Comparison *comparison, DiffView view, CostKind kind, Table *table, Error *err) {
  if (!diff_require(comparison, SIDE_OLD, kind, err) || !diff_require(comparison, SIDE_NEW, kind, err)) return false;
  diff_set_columns(table, view);
  note_doubts(comparison, table);
  diff_note_differences(comparison, table);
  diff_add_totals(comparison, kind, table);
  CostLevel level = view == DIFF_BY_MODULE ? LEVEL_MODULE : view == DIFF_BY_REGION ? LEVEL_REGION : LEVEL_FUNCTION;
  bool done = view == DIFF_BY_LINE   ? add_lines(comparison, kind, table, err)
              : view == DIFF_BY_PATH ? add_paths(comparison, kind, table, err)
                                     : add_pairs(comparison, level, kind, table, err);
  table_sort(table, DIFF_CHANGE);
  return done;
}

void diff_drop_small_rows(Table *table, uint64_t least_change) {
  size_t kept = 0;
  VECTOR_EACH(row, &table->rows) {
    if ((uint64_t)llabs((*row)->cells[DIFF_CHANGE].change) >= least_change) table->rows.items[kept++] = *row;
  }
  table->rows.count = kept;
}
