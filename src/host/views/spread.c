// A spread is found by making the view again for each rank, so every view has one, and needs no code for it.
#include "views/spread.h"

#include <sys/param.h>

#include "query/catalog.h"
#include "query/ranks.h"

enum { LEAST, MEAN, MOST, MOST_RANK, SPREAD_COLUMNS };
static const Column spread_columns[SPREAD_COLUMNS] = {
    [LEAST] = {.key = "min", .type = COLUMN_COUNT},
    [MEAN] = {.key = "mean", .type = COLUMN_REAL, .traits = COLUMN_MEAN},
    [MOST] = {.key = "max", .type = COLUMN_COUNT},
    [MOST_RANK] = {.key = "max_rank", .type = COLUMN_NUMBER},
};

void spread_add(Spread *spread, uint32_t rank, uint64_t amount) {
  if (!spread->count || amount > spread->max) spread->max_rank = rank;
  spread->min = spread->count++ ? MIN(spread->min, amount) : amount;
  spread->max = MAX(spread->max, amount);
  spread->sum += amount;
}

static Cell spread_cell(const Spread *spread, size_t column, size_t rank_count) {
  if (column == MEAN) return (Cell){.real = (double)spread->sum / (double)rank_count};
  if (column == LEAST) return (Cell){.number = spread->count < rank_count ? 0 : spread->min};
  return (Cell){.number = column == MOST ? spread->max : spread->max_rank};
}

void spread_add_figures(Table *table, const Spread *spread) {
  VECTOR_PUSH(&table->figures, (Figure){{.key = "ranks", .type = COLUMN_COUNT}, {.number = spread->count}});
  for (size_t i = 0; i < SPREAD_COLUMNS; i++)
    VECTOR_PUSH(&table->figures, (Figure){spread_columns[i], spread_cell(spread, i, spread->count)});
}

// A row is known by all its cells that are not quantities.
static void add_to_key(Catalog *keys, const Column *columns, size_t column_count, const Row *row) {
  for (size_t i = 0; i < column_count; i++) {
    ColumnType type = columns[i].type;
    if (!row_has(row, i) || type == COLUMN_COUNT || type == COLUMN_REAL || type == COLUMN_CHANGE) continue;
    catalog_add_number(keys, i);
    if (type == COLUMN_TEXT) {
      catalog_add_text(keys, row->cells[i].text);
    } else if (type == COLUMN_LIST) {
      size_t count;
      const Row **items = list_items(row->cells[i].list, &count);
      catalog_add_number(keys, count);
      for (size_t item = 0; item < count; item++)
        add_to_key(keys, columns[i].items, columns[i].item_column_count, items[item]);
      free(items);
    } else {
      catalog_add_number(keys, row->cells[i].number);
    }
  }
}

// The rows that have one key.
typedef struct {
  uint64_t whole;    // in the table of all ranks
  uint64_t in_rank;  // in the one that is being read
  bool is_in_rank;
  Spread spread;
} Subject;

typedef VECTOR(uint32_t) Ranks;

typedef struct {
  size_t column;
  Catalog keys;
  VECTOR(Subject) subjects;
  Ranks ranks;
} Spreader;

static uint32_t subject_of(Spreader *spreader, const Table *table, const Row *row) {
  add_to_key(&spreader->keys, table->columns, table->column_count, row);
  uint32_t number = catalog_end(&spreader->keys);
  if (number == spreader->subjects.count) VECTOR_PUSH(&spreader->subjects, (Subject){0});
  return number;
}

static void read_rank(Spreader *spreader, const Table *table, uint32_t rank) {
  VECTOR(uint32_t) seen = {0};
  VECTOR_EACH(row, &table->rows) {
    if (!row_has(*row, spreader->column)) continue;
    uint32_t number = subject_of(spreader, table, *row);
    Subject *subject = &spreader->subjects.items[number];
    if (!subject->is_in_rank) VECTOR_PUSH(&seen, number);
    subject->is_in_rank = true;
    subject->in_rank += (*row)->cells[spreader->column].number;
  }
  VECTOR_EACH(number, &seen) {
    Subject *subject = &spreader->subjects.items[*number];
    spread_add(&subject->spread, rank, subject->in_rank);
    subject->in_rank = 0;
    subject->is_in_rank = false;
  }
  VECTOR_FREE(&seen);
}

static bool read_ranks(Spreader *spreader, const Profile *profile, ReportOptions options, Error *err) {
  options.limit = (RowLimit){0};
  bool done = true;
  for (size_t i = 0; done && i < spreader->ranks.count; i++) {
    char *number = memory_format("%u", spreader->ranks.items[i]);
    options.filter.rank = number;
    Table table;
    done = report_make(profile, &options, &table, err);
    free(number);
    if (!done) break;
    read_rank(spreader, &table, spreader->ranks.items[i]);
    table_free(&table);
  }
  return done;
}

// Makes room for the spread's columns, whose cells are absent.
static void insert_columns(Table *table, size_t at) {
  size_t count = table->column_count;
  Column *columns = arena_allocate(&table->arena, (count + SPREAD_COLUMNS) * sizeof *columns);
  memcpy(columns + at, spread_columns, sizeof spread_columns);
  for (size_t i = 0; i < count; i++) columns[i < at ? i : i + SPREAD_COLUMNS] = table->columns[i];
  table->columns = columns;
  table->column_count += SPREAD_COLUMNS;
  VECTOR_EACH(row, &table->rows) {
    Row *wider = arena_allocate(&table->arena, sizeof(Row) + table->column_count * sizeof(Cell));
    for (size_t i = 0; i < count; i++)
      if (row_has(*row, i)) row_set(wider, i < at ? i : i + SPREAD_COLUMNS, (*row)->cells[i]);
    *row = wider;
  }
}

// `subjects` has each row's. A figure such as a percentile is not the sum of the ranks' own, and gets no spread.
static void show_spreads(const Spreader *spreader, const uint32_t *subjects, Table *table) {
  size_t at = spreader->column + 1, shown = 0;
  insert_columns(table, at);
  VECTOR_EACH(row, &table->rows) {
    const Subject *subject = &spreader->subjects.items[*subjects++];
    if (!subject->spread.count || subject->spread.sum != subject->whole) continue;
    for (size_t i = 0; i < SPREAD_COLUMNS; i++)
      row_set(*row, at + i, spread_cell(&subject->spread, i, spreader->ranks.count));
    shown++;
  }
  if (table->rows.count && !shown)
    table_note(table, "no row has a spread of %s: it was not recorded, or does not add up across ranks",
               table->columns[spreader->column].key);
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
    if (strcmp(options->by, VIEWS[i]) == 0) return !options->own_code && !options->filter.metrics;
  return false;
}

static bool spread_column(Spreader *spreader, const Profile *profile, const ReportOptions *options, Table *table,
                          Error *err) {
  uint32_t *subjects = memory_zeroed(table->rows.count, sizeof *subjects);
  for (size_t i = 0; i < table->rows.count; i++) {
    const Row *row = table->rows.items[i];
    subjects[i] = subject_of(spreader, table, row);
    if (row_has(row, spreader->column))
      spreader->subjects.items[subjects[i]].whole += row->cells[spreader->column].number;
  }
  Profile needed = *profile;  // unpacking the call paths for each rank would take most of the time
  if (has_usual_spread(options) && strcmp(table->columns[spreader->column].key, "instructions") == 0)
    needed.paths.count = 0;
  bool done = read_ranks(spreader, &needed, *options, err);
  if (done) show_spreads(spreader, subjects, table);
  free(subjects);
  return done;
}

// The first that is a share of the run and was measured: probes have times in the place of instructions.
static int cost_column(const Table *table) {
  for (size_t i = 0; table->rows.count && i < table->column_count; i++)
    if (table->columns[i].traits & COLUMN_SHARE && row_has(table->rows.items[0], i)) return (int)i;
  return 0;
}

bool spread_add_columns(const Profile *profile, const ReportOptions *options, const char *column, Table *table,
                        Error *err) {
  if (!profile->ranks.count) return !column || error_set(err, "--across: " RANKS_NONE);
  int index = column ? table_find_column(table, column) : cost_column(table);
  if (column && (index < 0 || table->columns[index].type != COLUMN_COUNT)) return refuse_column(table, column, err);
  Spreader spreader = {.column = (size_t)index, .ranks = chosen_ranks(profile, options->filter.rank)};
  bool is_wanted = column || (has_usual_spread(options) && spreader.ranks.count > 1);
  bool done = !is_wanted || spread_column(&spreader, profile, options, table, err);
  VECTOR_FREE(&spreader.ranks);
  VECTOR_FREE(&spreader.subjects);
  catalog_free(&spreader.keys);
  return done;
}
