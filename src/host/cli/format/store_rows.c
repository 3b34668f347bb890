// Reads stored profiles, and compares each with the one before it.
#include "cli/format/store_rows.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/pattern.h"
#include "cli/progress.h"
#include "compare/diff/comparison.h"
#include "compare/diff/soundness.h"
#include "profile/store/timeline.h"

enum { NS_PER_SECOND = 1000000000 };

enum {
  ID,
  DATE,
  TOTAL,
  CHANGE,
  PERCENT,
  NAME,
  BENCHMARK,
  MOST_CHANGED,
  SUBJECT,
  NOTE,
  COMMIT,
  OLD_COMMIT,
  OLD,
  NEW,
  STATUS,
  ADDED,
  PATH
};

static const Column columns[] = {
    [ID] = {.key = "id", .type = COLUMN_TEXT},
    [DATE] = {.key = "date", .type = COLUMN_TEXT},
    [TOTAL] = {.key = "instructions", .type = COLUMN_COUNT},
    [CHANGE] = {.key = "change", .type = COLUMN_CHANGE},
    [PERCENT] = {.key = "percent", .type = COLUMN_REAL, .traits = COLUMN_PERCENT},
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [BENCHMARK] = {.key = "benchmark", .type = COLUMN_TEXT},
    [MOST_CHANGED] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},
    [SUBJECT] = {.key = "subject", .type = COLUMN_TEXT},
    [NOTE] = {.key = "note", .type = COLUMN_TEXT},
    [COMMIT] = {.key = "commit", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [OLD_COMMIT] = {.key = "old_commit", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [OLD] = {.key = "old", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [NEW] = {.key = "new", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [STATUS] = {.key = "status", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [ADDED] = {.key = "added", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [PATH] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

// A stored profile, once read.
typedef struct {
  Profile *profile;
  RunCosts costs;
  Error trouble;  // why it cannot be compared; else empty
} Loaded;

typedef struct {
  const StoreQuery *query;
  Table *table;
  Pattern *name;
  PatternMatch best;  // among the names of the store's entries
  Error *err;
  bool has_suites;  // so an entry that is not read has an unknown number of rows
  const char *ahead_path;
  Profile *read_ahead;  // of the newest entry, until that is loaded; or NULL
} Builder;

static void load(Builder *builder, Loaded *loaded, const StoreEntry *entry) {
  const StoreQuery *query = builder->query;
  Error *trouble = &loaded->trouble;
  if (builder->read_ahead && entry->path == builder->ahead_path) {
    loaded->profile = builder->read_ahead;
    builder->read_ahead = NULL;
  }
  if (!loaded->profile) loaded->profile = profile_read(entry->path, trouble);
  if (!loaded->profile || !costs_make(loaded->profile, &query->filter, &loaded->costs, trouble)) return;
  if (run_is_sound(loaded->profile, ANY_EXIT_STATUS, trouble) && costs_are_some(&loaded->costs, trouble))
    costs_column(&loaded->costs, query->cost, "it", trouble);
}

static void unload(Loaded *loaded) {
  costs_free(&loaded->costs);
  profile_free(loaded->profile);
  *loaded = (Loaded){0};
}

static void set_text(const Builder *builder, Row *row, size_t column, const char *text) {
  if (*text) row_set_text(row, column, arena_string(&builder->table->arena, text));
}

static void set_columns(const Builder *builder) {
  Table *table = builder->table;
  Column *shown = arena_copy(&table->arena, columns, sizeof columns);
  shown[TOTAL].key = cost_key(builder->query->cost);
  table->columns = shown;
  table->column_count = COUNT_OF(columns);
}

static bool begin(Builder *builder, const Store *store) {
  progress_begin("reading the store");
  set_columns(builder);
  if (!builder->query->name) return true;
  builder->name = pattern_compile(builder->query->name, builder->err);
  if (!builder->name) return error_prefix(builder->err, "--name");
  VECTOR_EACH(entry, &store->entries) {
    PatternMatch match = pattern_match(builder->name, entry->name);
    if (match > builder->best) builder->best = match;
  }
  return true;
}

static void end(Builder *builder, const Store *store) {
  const char *name = builder->query->name;
  if (name && !builder->best)
    table_note(builder->table, "--name '%s' matches no stored profile", name);
  else if (!builder->table->rows.count)
    table_note(builder->table,
               store->entries.count ? "no profile in %s is of that revision" : "%s is empty; see `census store add`",
               store->folder);
  pattern_free(builder->name);
  profile_free(builder->read_ahead);
}

static bool is_full(const Builder *builder) {
  RowLimit limit = builder->query->limit;
  return limit.top && !limit.sort && builder->table->rows.count >= limit.top;
}

static bool is_named(const Builder *builder, const StoreEntry *entry) {
  return !builder->name || (builder->best && pattern_match(builder->name, entry->name) == builder->best);
}

// NULL if the entry is not to be shown.
static Row *add_row(const Builder *builder, const StoreEntry *entry) {
  if (!is_named(builder, entry)) return NULL;
  if (is_full(builder)) {
    size_t *left_out = &builder->table->rows_left_out;
    *left_out = builder->has_suites ? TABLE_UNCOUNTED_ROWS : *left_out + 1;
    return NULL;
  }
  Row *row = table_add_row(builder->table);
  char text[sizeof "2000-01-01T00:00:00Z"];
  (void)snprintf(text, GIT_SHORT_ID + 1, "%s", entry->commit);
  set_text(builder, row, ID, text);
  (void)strftime(text, sizeof text, "%FT%TZ", gmtime(&(time_t){(time_t)(entry->added_ns / NS_PER_SECOND)}));
  set_text(builder, row, ADDED, text);
  row_set_text(row, COMMIT, entry->commit);
  row_set_text(row, NAME, entry->name);
  row_set_text(row, PATH, entry->path);
  return row;
}

// NULL if none changed.
static const CostPair *most_changed(const Comparison *comparison, Cost own, bool has_risen) {
  const CostPair *most = NULL;
  int64_t largest = 0;
  VECTOR_EACH(pair, &comparison->pairs[LEVEL_FUNCTION]) {
    int64_t change = (int64_t)(pair_value(pair, has_risen, own) - pair_value(pair, !has_risen, own));
    if (!pair->is_chosen || change <= largest) continue;
    most = pair;
    largest = change;
  }
  return most;
}

// `is_all` says that nothing but the pair was counted, so that the functions are its own.
static void set_change(const Builder *builder, const Comparison *comparison, const CostPair *pair, bool is_all,
                       Row *row) {
  Cost own = comparison_cost(comparison, cost_name_own(builder->query->cost));
  uint64_t old = pair_value(pair, SIDE_OLD, own), new = pair_value(pair, SIDE_NEW, own);
  row_set_number(row, OLD, old);
  row_set_number(row, NEW, new);
  row_set(row, CHANGE, (Cell){.change = (int64_t)(new - old)});
  if (old) row_set(row, PERCENT, (Cell){.real = 100 * (double)row->cells[CHANGE].change / (double)old});
  row_set_text(row, STATUS, old == new ? "same" : "changed");
  const CostPair *function = old == new || !is_all ? NULL : most_changed(comparison, own, new > old);
  if (function) set_text(builder, row, MOST_CHANGED, pair_item(function)->name);
}

// Makes the table's last row into one for each benchmark.
static void split_row(Builder *builder, const Comparison *comparison, const CostColumn *column, bool is_compared) {
  const CostPairs *pairs = &comparison->pairs[LEVEL_BENCHMARK];
  const Row *common = builder->table->rows.items[--builder->table->rows.count];
  builder->has_suites = true;
  VECTOR_EACH(pair, pairs) {
    const CostItem *new = pair->of[SIDE_NEW];
    Row *row = memcpy(table_add_row(builder->table), common, sizeof *common + sizeof(Cell[COUNT_OF(columns)]));
    row->present &= ~((uint64_t)1 << TOTAL);
    set_text(builder, row, BENCHMARK, pair_item(pair)->name);
    if (cost_item_ran(new)) row_set_number(row, TOTAL, cost_of(column, new));
    if (is_compared && cost_item_ran(new) && cost_item_ran(pair->of[SIDE_OLD])) {
      set_change(builder, comparison, pair, pairs->count == 1, row);
    } else if (is_compared || !cost_item_ran(new)) {
      row_set_text(row, STATUS, !new ? "removed" : new->failure ? "failed" : "added");
      set_text(builder, row, NOTE, new &&new->failure ? new->failure : row->cells[STATUS].text);
    }
  }
}

// Completes the table's last row. `old` may be zeroed, and is NULL for a list. Fails on an invalid pattern.
static bool set_costs(Builder *builder, Loaded *old, Loaded *new, Row *row) {
  bool is_history = old;
  Loaded none = {0};
  if (!old) old = &none;
  Error note = new->trouble;
  bool done = true;
  const CostColumn *column = costs_run(&new->costs) ? costs_find(&new->costs, builder->query->cost) : NULL;
  if (column) {
    Table notes = {0};
    Comparison comparison = comparison_make(&old->costs, &new->costs);
    done = comparison_filter(&comparison, &builder->query->filter, &notes, builder->err);
    row_set_number(row, TOTAL, cost_of(column, costs_run(&new->costs)));
    bool is_compared = old->profile && runs_are_comparable(&old->costs, &new->costs, &note);
    bool is_split = is_history && new->costs.items[LEVEL_BENCHMARK].count && !comparison.is_filtered;
    if (is_compared && !is_split) set_change(builder, &comparison, comparison.pairs[LEVEL_RUN].items, true, row);
    if (!is_compared && old->profile) error_prefix(&note, "not comparable");
    if (!note.text[0] && notes.notes.count) error_set(&note, "%s", notes.notes.items[0]);
    if (!note.text[0]) run_is_sound(new->profile, 0, &note);
    set_text(builder, row, NOTE, note.text);
    if (is_split) split_row(builder, &comparison, column, is_compared);
    comparison_free(&comparison);
    table_free(&notes);
  } else {
    set_text(builder, row, NOTE, note.text);
  }
  return done;
}

static bool list_entry(Builder *builder, const StoreEntry *entry) {
  Row *row = add_row(builder, entry);
  if (!row) return true;
  Loaded loaded = {0};
  load(builder, &loaded, entry);
  row_set_text(row, DATE, row->cells[ADDED].text);
  bool done = set_costs(builder, NULL, &loaded, row);
  unload(&loaded);
  return done;
}

bool store_list_rows(const Store *store, const StoreQuery *query, Table *table, Error *err) {
  Builder builder = {query, table, .err = err};
  char *commit = query->revision ? git_resolve(query->revision, err) : NULL;
  bool done = (commit || !query->revision) && begin(&builder, store);
  VECTOR_EACH(entry, &store->entries)
  if (done && (!commit || strcmp(entry->commit, commit) == 0)) done = list_entry(&builder, entry);
  end(&builder, store);
  free(commit);
  return done;
}

// A broken run is passed over. `is_broken` remembers those, so that a long row of them is not read again and again.
static const TimelinePoint *load_before(Builder *builder, const Timeline *timeline, const TimelinePoint *point,
                                        bool *is_broken, Loaded *old) {
  while ((point = point->before)) {
    bool *flag = &is_broken[point - timeline->points.items];
    if (!*flag) load(builder, old, point->entry);
    *flag |= old->trouble.text[0] != '\0';
    if (!*flag) break;
    unload(old);
  }
  return point;
}

static bool log_point(Builder *builder, const Timeline *timeline, const TimelinePoint *point, bool *is_broken) {
  Row *row = add_row(builder, point->entry);
  if (!row) return true;
  set_text(builder, row, DATE, point->commit->date);
  set_text(builder, row, SUBJECT, point->commit->subject);
  Loaded old = {0}, new = {0};
  load(builder, &new, point->entry);
  const TimelinePoint *before = new.trouble.text[0] ? NULL : load_before(builder, timeline, point, is_broken, &old);
  if (before) row_set_text(row, OLD_COMMIT, before->entry->commit);
  if (before && strcmp(before->entry->name, point->entry->name) != 0) row_set_text(row, NOTE, "its name changed");
  bool done = set_costs(builder, &old, &new, row);
  unload(&old);
  unload(&new);
  return done;
}

static bool newest_has_cycles(Builder *builder, const Timeline *timeline) {
  VECTOR_EACH(point, &timeline->points) {
    builder->ahead_path = point->entry->path;
    builder->read_ahead = is_named(builder, point->entry) ? profile_read(point->entry->path, &(Error){0}) : NULL;
    if (builder->read_ahead) return builder->read_ahead->plan.cycles;
  }
  return false;
}

bool store_log_rows(const Store *store, const StoreQuery *query, Table *table, Error *err) {
  StoreQuery settled = *query;
  Builder builder = {&settled, table, .err = err};
  Timeline timeline;
  bool done =
      timeline_make(store, query->revision ? query->revision : "HEAD", &timeline, err) && begin(&builder, store);
  if (done && query->is_cost_usual && newest_has_cycles(&builder, &timeline)) {
    settled.cost = cost_name_parse("cycles", &table->arena);
    set_columns(&builder);
  }
  bool *is_broken = memory_zeroed(timeline.points.count, sizeof *is_broken);
  VECTOR_EACH(point, &timeline.points) done = done && log_point(&builder, &timeline, point, is_broken);
  end(&builder, store);
  free(is_broken);
  timeline_free(&timeline);
  return done;
}
