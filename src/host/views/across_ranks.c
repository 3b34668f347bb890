// The view is made again for each rank, so every view gets these figures and needs no code for them.
#include "views/across_ranks.h"

#include <sys/param.h>

#include "query/interner.h"
#include "query/ranks.h"

enum { LEAST, MEAN, MOST, MOST_RANK, ADDED_COLUMNS };
static const Column added_columns[ADDED_COLUMNS] = {
    [LEAST] = {.key = "min", .type = COLUMN_COUNT},
    [MEAN] = {.key = "mean", .type = COLUMN_REAL, .traits = COLUMN_MEAN},
    [MOST] = {.key = "max", .type = COLUMN_COUNT},
    [MOST_RANK] = {.key = "max_rank", .type = COLUMN_NUMBER},
};

void across_ranks_add(AcrossRanks *across, uint32_t rank, uint64_t amount) {
  if (!across->count || amount > across->max) across->max_rank = rank;
  across->min = across->count++ ? MIN(across->min, amount) : amount;
  across->max = MAX(across->max, amount);
  across->sum += amount;
}

static Cell added_cell(const AcrossRanks *across, size_t column, size_t rank_count) {
  if (column == MEAN) return (Cell){.real = (double)across->sum / (double)rank_count};
  if (column == LEAST) return (Cell){.number = across->count < rank_count ? 0 : across->min};
  return (Cell){.number = column == MOST ? across->max : across->max_rank};
}

void across_ranks_add_figures(Table *table, const AcrossRanks *across) {
  VECTOR_PUSH(&table->figures, (Figure){{.key = "ranks", .type = COLUMN_COUNT}, {.number = across->count}});
  for (size_t i = 0; i < ADDED_COLUMNS; i++)
    VECTOR_PUSH(&table->figures, (Figure){added_columns[i], added_cell(across, i, across->count)});
}

// A row is known by all its cells that are not quantities.
static void add_to_key(Interner *keys, const Column *columns, size_t column_count, const Row *row) {
  for (size_t i = 0; i < column_count; i++) {
    ColumnType type = columns[i].type;
    if (!row_has(row, i) || type == COLUMN_COUNT || type == COLUMN_REAL || type == COLUMN_CHANGE) continue;
    interner_add_number(keys, i);
    if (type == COLUMN_TEXT) {
      interner_add_text(keys, row->cells[i].text);
    } else if (type == COLUMN_LIST) {
      size_t count;
      const Row **items = list_items(row->cells[i].list, &count);
      interner_add_number(keys, count);
      for (size_t item = 0; item < count; item++)
        add_to_key(keys, columns[i].items, columns[i].item_column_count, items[item]);
      free(items);
    } else {
      interner_add_number(keys, row->cells[i].number);
    }
  }
}

// The rows that have one key.
typedef struct {
  uint64_t whole;    // in the table of all ranks
  uint64_t in_rank;  // in the one that is being read
  bool is_in_rank;
  AcrossRanks across;
} RowShares;

typedef VECTOR(uint32_t) Ranks;

typedef struct {
  size_t column;
  Interner keys;
  VECTOR(RowShares) rows;
  Ranks ranks;
} RankSplitter;

static uint32_t number_of_row(RankSplitter *splitter, const Table *table, const Row *row) {
  add_to_key(&splitter->keys, table->columns, table->column_count, row);
  uint32_t number = interner_end(&splitter->keys);
  if (number == splitter->rows.count) VECTOR_PUSH(&splitter->rows, (RowShares){0});
  return number;
}

static void read_rank(RankSplitter *splitter, const Table *table, uint32_t rank) {
  VECTOR(uint32_t) seen = {0};
  VECTOR_EACH(row, &table->rows) {
    if (!row_has(*row, splitter->column)) continue;
    uint32_t number = number_of_row(splitter, table, *row);
    RowShares *shares = &splitter->rows.items[number];
    if (!shares->is_in_rank) VECTOR_PUSH(&seen, number);
    shares->is_in_rank = true;
    shares->in_rank += (*row)->cells[splitter->column].number;
  }
  VECTOR_EACH(number, &seen) {
    RowShares *shares = &splitter->rows.items[*number];
    across_ranks_add(&shares->across, rank, shares->in_rank);
    shares->in_rank = 0;
    shares->is_in_rank = false;
  }
  VECTOR_FREE(&seen);
}

static bool read_ranks(RankSplitter *splitter, const Profile *profile, ReportOptions options, Error *err) {
  options.limit = (RowLimit){0};
  options.is_brief = true;
  bool done = true;
  for (size_t i = 0; done && i < splitter->ranks.count; i++) {
    char *number = memory_format("%u", splitter->ranks.items[i]);
    options.filter.rank = number;
    Table table;
    done = report_make(profile, &options, &table, err);
    free(number);
    if (!done) break;
    read_rank(splitter, &table, splitter->ranks.items[i]);
    table_free(&table);
  }
  return done;
}

// Makes room for the added columns, whose cells are absent.
static void insert_columns(Table *table, size_t at) {
  size_t count = table->column_count;
  Column *columns = arena_allocate(&table->arena, (count + ADDED_COLUMNS) * sizeof *columns);
  memcpy(columns + at, added_columns, sizeof added_columns);
  for (size_t i = 0; i < count; i++) columns[i < at ? i : i + ADDED_COLUMNS] = table->columns[i];
  table->columns = columns;
  table->column_count += ADDED_COLUMNS;
  VECTOR_EACH(row, &table->rows) {
    Row *wider = arena_allocate(&table->arena, sizeof(Row) + table->column_count * sizeof(Cell));
    for (size_t i = 0; i < count; i++)
      if (row_has(*row, i)) row_set(wider, i < at ? i : i + ADDED_COLUMNS, (*row)->cells[i]);
    if (map_get(&table->estimates, (uintptr_t)*row)) table_mark_estimate(table, wider, table->estimate_note);
    *row = wider;
  }
}

// `numbers` has each row's. A figure such as a percentile is not the sum of the ranks' own, and gets none.
static void show_figures(const RankSplitter *splitter, const uint32_t *numbers, Table *table) {
  size_t at = splitter->column + 1, shown = 0;
  insert_columns(table, at);
  VECTOR_EACH(row, &table->rows) {
    const RowShares *shares = &splitter->rows.items[*numbers++];
    if (!shares->across.count || shares->across.sum != shares->whole) continue;
    for (size_t i = 0; i < ADDED_COLUMNS; i++)
      row_set(*row, at + i, added_cell(&shares->across, i, splitter->ranks.count));
    shown++;
  }
  if (table->rows.count && !shown)
    table_note(table, "no row has a spread of %s: it was not recorded, or does not add up across ranks",
               table->columns[splitter->column].key);
}

static bool refuse_column(const Table *table, const char *column, Error *err) {
  error_set(err, "--across takes a column of counts, not '%s'; this view has", column);
  for (size_t i = 0; i < table->column_count; i++)
    if (table->columns[i].type == COLUMN_COUNT) error_append(err, "%s %s", i ? "," : "", table->columns[i].key);
  return false;
}

// The list has been checked.
static Ranks chosen_ranks(const Profile *profile, const char *list) {
  bool *chosen = memory_zeroed(profile->ranks.count, sizeof *chosen);
  Table notes = {0};
  Error ignored;
  if (list) ranks_choose(profile, list, chosen, &notes, &ignored);
  Ranks ranks = {0};
  for (size_t i = 0; i < profile->ranks.count; i++)
    if (!list || chosen[i]) VECTOR_PUSH(&ranks, profile->ranks.items[i].number);
  table_free(&notes);
  free(chosen);
  return ranks;
}

static bool has_usual_spread(const ReportOptions *options) {
  static const char *const VIEWS[] = {"function", "module", "region", "syscall"};
  for (size_t i = 0; i < COUNT_OF(VIEWS); i++)
    if (strcmp(options->by, VIEWS[i]) == 0) return !options->filter.own_code && !options->filter.metrics;
  return false;
}

static bool split_column(RankSplitter *splitter, const Profile *profile, const ReportOptions *options, Table *table,
                         Error *err) {
  uint32_t *numbers = memory_zeroed(table->rows.count, sizeof *numbers);
  for (size_t i = 0; i < table->rows.count; i++) {
    const Row *row = table->rows.items[i];
    numbers[i] = number_of_row(splitter, table, row);
    if (row_has(row, splitter->column)) splitter->rows.items[numbers[i]].whole += row->cells[splitter->column].number;
  }
  Profile needed = *profile;  // unpacking the call paths for each rank would take most of the time
  if (has_usual_spread(options) && strcmp(table->columns[splitter->column].key, "instructions") == 0)
    needed.paths.count = 0;
  bool done = read_ranks(splitter, &needed, *options, err);
  if (done) show_figures(splitter, numbers, table);
  free(numbers);
  return done;
}

// The first that is a share of the run and was measured: probes have times in the place of instructions.
static int cost_column(const Table *table) {
  for (size_t i = 0; table->rows.count && i < table->column_count; i++)
    if (table->columns[i].traits & COLUMN_SHARE && row_has(table->rows.items[0], i)) return (int)i;
  return 0;
}

bool across_ranks_add_columns(const Profile *profile, const ReportOptions *options, const char *column, Table *table,
                              Error *err) {
  if (!profile->ranks.count) return !column || error_set(err, "--across: " RANKS_NONE);
  int index = column ? table_find_column(table, column) : cost_column(table);
  if (column && (index < 0 || table->columns[index].type != COLUMN_COUNT)) return refuse_column(table, column, err);
  RankSplitter splitter = {.column = (size_t)index, .ranks = chosen_ranks(profile, options->filter.rank)};
  bool is_wanted = column || (has_usual_spread(options) && splitter.ranks.count > 1);
  bool done = !is_wanted || split_column(&splitter, profile, options, table, err);
  VECTOR_FREE(&splitter.ranks);
  VECTOR_FREE(&splitter.rows);
  interner_free(&splitter.keys);
  return done;
}
