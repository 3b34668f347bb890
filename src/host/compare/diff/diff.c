// Makes the rows of each view of a comparison.
#include "compare/diff/diff.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "compare/diff/cycle_changes.h"
#include "compare/diff/path_changes.h"
#include "compare/diff/script_changes.h"
#include "compare/diff/soundness.h"
#include "query/benchmarks.h"
#include "query/paths/frames.h"
#include "query/ranking.h"

enum { SHORT_BUILD_ID = 12, MAX_CHANGED_LIBRARIES = 20, COLUMNS_OF_COST = DIFF_NEW + 1 };

static const char SAME[] = "same";

static const Column columns[DIFF_COLUMN_COUNT] = {
    [DIFF_CHANGE] = {.key = "change", .type = COLUMN_CHANGE},
    [DIFF_PERCENT] = {.key = "percent", .type = COLUMN_REAL, .traits = COLUMN_PERCENT},
    [DIFF_OLD] = {.key = "old", .type = COLUMN_COUNT},
    [DIFF_NEW] = {.key = "new", .type = COLUMN_COUNT},
    [DIFF_NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [DIFF_PATH] = {"path", COLUMN_LIST, 0, path_item_columns, .item_column_count = COUNT_OF(path_item_columns)},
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
  static const char *const names[DIFF_VIEW_COUNT] = {"function", "line", "module", "path", "region", "benchmark"};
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

// From `first` on, the columns are as those from DIFF_CHANGE to DIFF_NEW.
static void set_values(Row *row, size_t first, uint64_t old, uint64_t new) {
  row->present &= ~((uint64_t)1 << (first + DIFF_PERCENT));
  row_set(row, first + DIFF_CHANGE, (Cell){.change = change_of(old, new)});
  if (old) row_set(row, first + DIFF_PERCENT, (Cell){.real = percent_of(old, new)});
  row_set_number(row, first + DIFF_OLD, old);
  row_set_number(row, first + DIFF_NEW, new);
}

void diff_set_values(Row *row, uint64_t old, uint64_t new) { set_values(row, 0, old, new); }

static void set_cost(const DiffCosts *costs, size_t index, uint64_t old, uint64_t new, Row *row) {
  size_t first = costs->first_column + index * COLUMNS_OF_COST;
  if (!index && costs->first_column == DIFF_COLUMN_COUNT) set_values(row, 0, old, new);
  if (costs->first_column && !costs->all.items[index].of[SIDE_OLD])
    row_set_number(row, first + DIFF_NEW, new);
  else if (costs->first_column)
    set_values(row, first, old, new);
}

void diff_set_pair_costs(const DiffCosts *costs, const CostPair *pair, Row *row) {
  VECTOR_EACH(cost, &costs->all) {
    set_cost(costs, (size_t)(cost - costs->all.items), pair_value(pair, SIDE_OLD, *cost),
             pair_value(pair, SIDE_NEW, *cost), row);
  }
}

static Row *add_row(Table *table, const char *name, uint64_t old, uint64_t new, bool old_ran, bool new_ran) {
  Row *row = table_add_row(table);
  diff_set_values(row, old, new);
  row_set_text(row, DIFF_NAME, name);
  row_set_text(row, DIFF_STATUS, !old_ran ? "added" : !new_ran ? "removed" : old == new ? SAME : "changed");
  return row;
}

void diff_forget_old(Row *row) {
  row->present &= ~(uint64_t)(1 << DIFF_CHANGE | 1 << DIFF_PERCENT | 1 << DIFF_OLD | 1 << DIFF_STATUS);
}

void diff_mark_failed(Row *row) {
  row->present &= (uint64_t)1 << DIFF_NAME | 1 << DIFF_OLD;
  row_set_text(row, DIFF_STATUS, "failed");
}

static const char *module_name(const Comparison *comparison, const CostPair *function) {
  return pair_item(&comparison->pairs[LEVEL_MODULE].items[comparison_module_of(comparison, function)])->name;
}

Row *diff_add_pair(Table *table, const Comparison *comparison, CostLevel level, const CostPair *pair, Cost cost) {
  const CostItem *item = pair_item(pair), *old = pair->of[SIDE_OLD], *new = pair->of[SIDE_NEW];
  Row *row = add_row(table, item->name, pair_value(pair, SIDE_OLD, cost), pair_value(pair, SIDE_NEW, cost),
                     cost_item_ran(old) || (cost.with_copies && old && old->is_inlined),
                     cost_item_ran(new) || (cost.with_copies && new &&new->is_inlined));
  row_set_text(row, DIFF_OLD_BUILD_ID, old ? old->build_id : NULL);
  row_set_text(row, DIFF_NEW_BUILD_ID, new ? new->build_id : NULL);
  if (level != LEVEL_FUNCTION) return row;
  row_set_text(row, DIFF_FULL_NAME, item->unnamed_size ? item->name : item->full_name);
  row_set_text(row, DIFF_MODULE, module_name(comparison, pair));
  row_set_text(row, DIFF_FILE, item->file);
  if (item->line) row_set_number(row, DIFF_LINE, item->line);
  if (((old && old->twins) || item->twins) && pair_value(pair, SIDE_OLD, cost) != pair_value(pair, SIDE_NEW, cost))
    table_note(table,
               "a function that changed has the cost of others that were folded into it; `census report` names "
               "them under shared_with");
  return row;
}

Row *diff_add_line(Table *table, const Comparison *comparison, const LineChange *change) {
  const CostLine *old = change->of[SIDE_OLD], *line = change->of[change->of[SIDE_NEW] != NULL];
  const char *function = pair_item(change->function)->name;
  const char *name = line->file ? arena_format(&table->arena, "%s:%u", basename(line->file), line->line) : function;
  Row *row = add_row(table, name, change->values[SIDE_OLD], change->values[SIDE_NEW], old, change->of[SIDE_NEW]);
  row_set_text(row, DIFF_FUNCTION, function);
  row_set_text(row, DIFF_MODULE, module_name(comparison, change->function));
  row_set_text(row, DIFF_FILE, line->file);
  if (line->line) row_set_number(row, DIFF_LINE, line->line);
  if (old && old->line) row_set_number(row, DIFF_OLD_LINE, old->line);
  if (change->is_old_unknown) diff_forget_old(row);
  return row;
}

typedef struct {
  const Comparison *comparison;
  const DiffOptions *options;
  DiffCosts costs;
  uint64_t least_changes[TABLE_MAX_COLUMNS];  // for each cost; at least 1
  Table *table;
} Differ;

static uint64_t distance(uint64_t old, uint64_t new) { return MAX(old, new) - MIN(old, new); }

static void mark_changed(Row *row) {
  if (row->cells[DIFF_STATUS].text == SAME) row_set_text(row, DIFF_STATUS, "changed");
}

static bool add_pairs(const Differ *differ, CostLevel level, Error *err) {
  const Comparison *comparison = differ->comparison;
  const Cost *costs = differ->costs.all.items;
  const char *noun = cost_level_name(level);
  if (level_is_of_scopes(level) && comparison->is_filtered)
    return error_set(err, "%ss cannot be filtered by function; use --%s, and --by function", noun, noun);
  for (Side side = 0; side < SIDE_COUNT; side++) {
    const RunCosts *run = comparison->runs[side];
    if (!run->profile && !run->items[level].count) return error_set(err, "the baseline lists no %ss", noun);
    if (level == LEVEL_BENCHMARK && run->profile && !profile_has_benchmarks(run->profile))
      return error_set(err, "the %s run has no benchmarks; record it with `census bench`", side_name(side));
  }
  VECTOR_EACH(pair, &comparison->pairs[level]) {
    bool has_changed = level == LEVEL_BENCHMARK && pair_item(pair)->failure;
    for (size_t i = 0; pair->is_chosen && i < differ->costs.all.count; i++)
      has_changed |= distance(pair_value(pair, SIDE_OLD, costs[i]), pair_value(pair, SIDE_NEW, costs[i])) >=
                     differ->least_changes[i];
    if (!has_changed) continue;
    Row *row = diff_add_pair(differ->table, comparison, level, pair, costs[0]);
    diff_set_pair_costs(&differ->costs, pair, row);
    mark_changed(row);
    if (pair->of[SIDE_NEW] && pair->of[SIDE_NEW]->failure) diff_mark_failed(row);
  }
  return true;
}

static uint64_t line_key(const LineChange *change) {
  const CostLine *line = change->of[change->of[SIDE_NEW] != NULL];
  const uint64_t parts[] = {(uintptr_t)change->function, (uintptr_t)line->file, line->line, !change->of[SIDE_NEW]};
  return hash_bytes(parts, sizeof parts);
}

// The first pass over the costs makes the rows. With several, a second fills in their columns.
static void add_line_changes(const Differ *differ, size_t index, const LineChanges *changes, bool makes_rows,
                             Map *rows) {
  Table *table = differ->table;
  Cost cost = differ->costs.all.items[index];
  bool lacks_old = false, lacks_lines = false;
  VECTOR_EACH(change, changes) {
    const CostPair *function = change->function;
    const uint64_t *values = change->values;
    lacks_old |= change->is_old_unknown && pair_value(function, SIDE_OLD, cost) != pair_value(function, SIDE_NEW, cost);
    if (change->is_old_unknown) continue;
    Row *row = map_get_pointer(rows, line_key(change));
    if (row && !makes_rows) set_cost(&differ->costs, index, values[SIDE_OLD], values[SIDE_NEW], row);
    if (row || !makes_rows || distance(values[SIDE_OLD], values[SIDE_NEW]) < differ->least_changes[index]) continue;
    row = diff_add_line(table, differ->comparison, change);
    lacks_lines |= !row_has(row, DIFF_FILE) && !pair_item(function)->is_system;
    if (!differ->costs.first_column) continue;
    map_put(rows, line_key(change), (uintptr_t)row);
    for (size_t i = 0; i < differ->costs.all.count; i++) set_cost(&differ->costs, i, 0, 0, row);
  }
  if (lacks_old) table_note(table, "some functions changed whose lines the baseline does not list; see --by function");
  if (lacks_lines) table_note(table, "rows without a line are whole functions; build with -g for their lines");
}

static bool add_lines(const Differ *differ, Error *err) {
  size_t count = differ->costs.all.count;
  if (!differ->comparison->runs[SIDE_NEW]->profile)
    return error_set(err, "--by line needs a profile as NEW, not a baseline");
  VECTOR_EACH(cost, &differ->costs.all) {
    if (cost->name.is_inclusive) return error_set(err, "lines have only their own costs, not %s", cost_key(cost->name));
    if (!metric_check_lines(&cost->of[SIDE_NEW]->metric, err)) return false;
  }
  LineChanges *changes = memory_zeroed(count, sizeof *changes);
  Map rows = {0};
  for (size_t i = 0; i < count; i++) {
    changes[i] = line_changes_find(differ->comparison, differ->costs.all.items[i], count > 1);
    add_line_changes(differ, i, &changes[i], true, &rows);
  }
  for (size_t i = 0; i < count; i++) {
    if (count > 1) add_line_changes(differ, i, &changes[i], false, &rows);
    VECTOR_FREE(&changes[i]);
  }
  map_free(&rows);
  free(changes);
  return true;
}

// Paths share the lists of their callers, which are made as they are needed.
static const List *list_path(const Differ *differ, const Trie *trie, List **lists, uint32_t leaf) {
  List *inner = NULL;
  uint32_t node = leaf;
  for (; node && !lists[node]; node = trie->nodes.items[node].parent) {
    lists[node] = table_new_list(differ->table, &columns[DIFF_PATH], 1);
    row_set_text(lists[node]->rows[0], 0, path_change_name(differ->comparison, trie->nodes.items[node].label));
    if (inner) inner->before = lists[node];
    inner = lists[node];
  }
  if (inner) inner->before = lists[node];
  return lists[leaf];
}

static void add_path(const Differ *differ, const PathChanges *changes, List **lists, uint32_t node) {
  const List *path = list_path(differ, &changes->trie, lists, node);
  uint8_t sides = changes->sides.items[node];
  Row *row = add_row(differ->table, path->rows[0]->cells[0].text, changes->values.items->of[SIDE_OLD][node],
                     changes->values.items->of[SIDE_NEW][node], sides >> SIDE_OLD & 1, sides >> SIDE_NEW & 1);
  row_set(row, DIFF_PATH, (Cell){.list = path});
  for (size_t i = 0; i < changes->values.count; i++)
    set_cost(&differ->costs, i, changes->values.items[i].of[SIDE_OLD][node],
             changes->values.items[i].of[SIDE_NEW][node], row);
  mark_changed(row);
}

// Only the rows that will be shown are made.
static bool add_paths(const Differ *differ, Error *err) {
  PathChanges changes;
  bool is_found =
      path_changes_find(differ->comparison, differ->costs.all.items, differ->costs.all.count, &changes, err);
  size_t count = is_found ? changes.sides.count : 0, changed;
  RowLimit limit = differ->options->limit;
  int sorted = limit.sort ? table_find_column(differ->table, limit.sort) : DIFF_CHANGE;
  size_t column = sorted >= DIFF_COLUMN_COUNT ? (size_t)sorted - DIFF_COLUMN_COUNT : (size_t)sorted;
  bool is_ranked = sorted >= DIFF_COLUMN_COUNT || (sorted >= 0 && sorted < COLUMNS_OF_COST);
  size_t ranked = is_ranked ? column / COLUMNS_OF_COST : 0, figure = column % COLUMNS_OF_COST;
  uint64_t *ranks = memory_zeroed(count, sizeof *ranks);
  for (size_t node = 1; node < count; node++) {
    bool has_changed = false;
    for (size_t i = 0; i < changes.values.count; i++)
      has_changed |= distance(changes.values.items[i].of[SIDE_OLD][node], changes.values.items[i].of[SIDE_NEW][node]) >=
                     differ->least_changes[i];
    uint64_t old = changes.values.items[ranked].of[SIDE_OLD][node],
             new = changes.values.items[ranked].of[SIDE_NEW][node];
    if (has_changed) ranks[node] = 1 + (figure == DIFF_OLD ? old : figure == DIFF_NEW ? new : distance(old, new));
  }
  size_t top = limit.top && is_ranked && figure != DIFF_PERCENT ? limit.top : count;
  uint32_t *order = rank_top_costs(ranks, count, top, &changed);
  free(ranks);
  List **lists = memory_zeroed(count, sizeof(List *));
  for (size_t i = 0; i < MIN(top, changed); i++) add_path(differ, &changes, lists, order[i]);
  differ->table->rows_left_out = changed - MIN(top, changed);
  free(order);
  free(lists);
  path_changes_free(&changes);
  return is_found;
}

bool diff_require(const Comparison *comparison, Side side, CostName name, Error *err) {
  return costs_column(comparison->runs[side], name, side == SIDE_OLD ? "the old run" : "the new run", err);
}

bool diff_find_costs(const Comparison *comparison, const CostName *names, size_t count, DiffCosts *costs, Error *err) {
  *costs = (DiffCosts){0};
  for (size_t i = 0; i < count; i++) {
    for (Side side = 0; side < SIDE_COUNT; side++)
      if (costs_run(comparison->runs[side]) && !diff_require(comparison, side, names[i], err)) return false;
    VECTOR_PUSH(&costs->all, comparison_cost(comparison, names[i]));
  }
  return true;
}

static void add_totals(const Comparison *comparison, Cost cost, const Column *keys, Table *table) {
  const CostPair *run = comparison->pairs[LEVEL_RUN].items;
  uint64_t old = pair_value(run, SIDE_OLD, cost), new = pair_value(run, SIDE_NEW, cost);
  if (cost.of[SIDE_OLD]) VECTOR_PUSH(&table->figures, (Figure){keys[DIFF_OLD], {.number = old}});
  VECTOR_PUSH(&table->figures, (Figure){keys[DIFF_NEW], {.number = new}});
  Column change = keys[DIFF_CHANGE];
  if (keys != columns) change.key = arena_format(&table->arena, "change_%s", cost_key(cost.name));
  if (cost.of[SIDE_OLD]) VECTOR_PUSH(&table->figures, (Figure){change, {.change = change_of(old, new)}});
  if (old) VECTOR_PUSH(&table->figures, (Figure){keys[DIFF_PERCENT], {.real = percent_of(old, new)}});
}

void diff_add_totals(const Comparison *comparison, Cost cost, Table *table) {
  add_totals(comparison, cost, columns, table);
}

bool diff_add_cost_columns(const Comparison *comparison, DiffCosts *costs, Table *table, Error *err) {
  size_t first = costs->first_column = table->column_count, most = (TABLE_MAX_COLUMNS - first) / COLUMNS_OF_COST;
  if (costs->all.count > most) return error_set(err, "--metric: this table has room for %zu metrics", most);
  Column *all = table_widen(table, costs->all.count * COLUMNS_OF_COST);
  VECTOR_EACH(cost, &costs->all) {
    const char *key = cost_key(cost->name);
    for (size_t i = 0; i < COLUMNS_OF_COST; i++) {
      Column column = columns[i];
      column.key =
          table_unused_key(table, i == DIFF_CHANGE ? key : arena_format(&table->arena, "%s_%s", column.key, key));
      if (i != (cost->of[SIDE_OLD] ? DIFF_CHANGE : DIFF_NEW)) column.traits |= COLUMN_DETAIL;
      all[table->column_count++] = column;
    }
    add_totals(comparison, *cost, &all[table->column_count - COLUMNS_OF_COST], table);
  }
  return true;
}

void diff_note_sharing(Cost cost, bool is_by_path, bool is_by_line, Table *table) {
  if (is_by_path) metric_note_path_sharing(&cost.of[SIDE_NEW]->metric, table);
  if (is_by_line) metric_note_code_sharing(&cost.of[SIDE_NEW]->metric, table);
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

// All but the view by benchmark add up the laps.
static void note_changed_laps(const Comparison *comparison, Table *table) {
  VECTOR_EACH(pair, &comparison->pairs[LEVEL_BENCHMARK]) {
    const CostItem *old = pair->of[SIDE_OLD], *new = pair->of[SIDE_NEW];
    if (!old || !new || !old->laps || !new->laps || old->laps == new->laps) continue;
    table_note(table, "the laps of %s went from %ju to %ju, and these figures are for all of them; see --by benchmark",
               new->name, (uintmax_t)old->laps, (uintmax_t) new->laps);
    return;
  }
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

// The costs' own columns come first, and text shows no others of the first cost.
static void put_costs_first(Table *table) {
  for (size_t i = 0; i < COLUMNS_OF_COST; i++) ((Column *)table->columns)[i].traits |= COLUMN_DETAIL;
  table_put_last_first(table, DIFF_COLUMN_COUNT);
}

static bool add_rows(Differ *differ, Error *err) {
  const Comparison *comparison = differ->comparison;
  DiffView view = differ->options->view;
  Table *table = differ->table;
  diff_set_columns(table, view);
  note_doubts(comparison, table);
  if (view != DIFF_BY_BENCHMARK) note_changed_laps(comparison, table);
  diff_note_differences(comparison, table);
  diff_add_totals(comparison, differ->costs.all.items[0], table);
  VECTOR_EACH(figure, &table->figures) figure->column.traits |= differ->costs.all.count > 1 ? COLUMN_DETAIL : 0;
  if (differ->costs.all.count > 1 && !diff_add_cost_columns(comparison, &differ->costs, table, err)) return false;
  CostLevel level = view == DIFF_BY_MODULE      ? LEVEL_MODULE
                    : view == DIFF_BY_REGION    ? LEVEL_REGION
                    : view == DIFF_BY_BENCHMARK ? LEVEL_BENCHMARK
                                                : LEVEL_FUNCTION;
  VECTOR_EACH(cost, &differ->costs.all) {
    uint64_t total = pair_value(comparison->pairs[LEVEL_RUN].items, SIDE_OLD, *cost);
    differ->least_changes[cost - differ->costs.all.items] = MAX(1, amount_of(differ->options->least_change, total));
    diff_note_sharing(*cost, view == DIFF_BY_PATH || (cost->name.is_inclusive && !level_is_of_scopes(level)),
                      view == DIFF_BY_LINE, table);
  }
  bool done = view == DIFF_BY_LINE   ? add_lines(differ, err)
              : view == DIFF_BY_PATH ? add_paths(differ, err)
                                     : add_pairs(differ, level, err);
  table_sort(table, DIFF_CHANGE);
  if (differ->costs.first_column) put_costs_first(table);
  return done;
}

bool diff_fill(const Comparison *comparison, const DiffOptions *options, Table *table, Error *err) {
  assert(options->name_count);
  Differ differ = {comparison, options, .table = table};
  bool done =
      diff_find_costs(comparison, options->names, options->name_count, &differ.costs, err) && add_rows(&differ, err);
  if (done && !strcmp(options->names->metric, "cycles")) cycle_changes_explain(comparison, table);
  if (done && options->view == DIFF_BY_FUNCTION) script_changes_note(comparison, differ.costs.all.items[0], table);
  VECTOR_FREE(&differ.costs.all);
  return done;
}
