// While rows are made, a view's columns stay where its constants say, and those of the metrics follow them.
#include "views/cost_columns.h"

#include <sys/param.h>

enum { MAX_ALIASES = 4, ROOM_FOR_RANKS = 4 };

static Column *columns_of(const CostColumns *columns) { return (Column *)columns->table->columns; }

static size_t add_column(CostColumns *columns, const char *key, ColumnType type, unsigned traits) {
  size_t index = columns->table->column_count++;
  columns_of(columns)[index] = (Column){.key = key, .type = type, .traits = traits};
  return index;
}

static void add_alias(CostColumns *columns, const char *key, size_t source) {
  columns->sources[add_column(columns, key, COLUMN_COUNT, COLUMN_DETAIL)] = (uint8_t)source;
}

// A column of the view's that has the same figure gives way. Any other keeps its key.
static const char *claim_key(CostColumns *columns, const Metric *metric, const char *key) {
  for (int taken; (taken = table_find_column(columns->table, key)) >= 0;) {
    Column *column = &columns_of(columns)[taken];
    if (column->traits & COLUMN_OF_METRIC && !metric->described)
      column->key = "";
    else
      key = arena_format(&columns->table->arena, "own_%s", key);
  }
  return key;
}

static void name_columns(CostColumns *columns, size_t index) {
  Table *table = columns->table;
  const Metric *metric = &columns->query->metrics.items[index];
  Column *all = columns_of(columns);
  const char *key = metric_key(metric, &table->arena);
  uint64_t total = query_total(columns->query, metric);
  if (!index) table->whole = total;
  if (!metric->is_instructions) VECTOR_PUSH(&table->figures, (Figure){{.key = key, .type = COLUMN_COUNT}, {total}});
  for (size_t i = 0; metric_is_same(metric, time_metric) && i < columns->first_added; i++)
    if (all[i].traits & COLUMN_OF_TIMERS) all[i].traits |= COLUMN_DETAIL;
  const size_t places[] = {columns->own[index], columns->inclusive[index]};
  for (size_t i = 0; i < COUNT_OF(places) && places[i] != NO_COLUMN; i++) {
    all[places[i]].key = claim_key(columns, metric, i ? arena_format(&table->arena, "inclusive_%s", key) : key);
    all[places[i]].whole = total;
    if (columns->query->is_named && places[i] <= places[!i]) all[places[i]].traits |= COLUMN_ASKED_FOR;
    bool is_second = columns->inclusive[0] != NO_COLUMN && places[i] > places[!i];
    if (!total || (is_second && columns->query->shown > 1)) all[places[i]].traits &= ~COLUMN_SHARE;
  }
}

static void add_named(CostColumns *columns) {
  Column *all = columns_of(columns);
  size_t own = columns->own[0], inclusive = columns->inclusive[0], count = columns->query->shown;
  all[own].key = "";
  if (inclusive != NO_COLUMN) all[inclusive].key = "";
  for (size_t i = 1; i < count; i++) {
    columns->inclusive[i] =
        inclusive < own ? (uint8_t)add_column(columns, "", COLUMN_COUNT, all[inclusive].traits) : NO_COLUMN;
    columns->own[i] = (uint8_t)add_column(columns, "", COLUMN_COUNT, all[own].traits);
    if (inclusive > own && inclusive != NO_COLUMN)
      columns->inclusive[i] = (uint8_t)add_column(columns, "", COLUMN_COUNT, all[inclusive].traits);
  }
  if (count == 1) {
    add_alias(columns, "value", own);
    add_column(columns, "tool", COLUMN_TEXT, COLUMN_DETAIL);
    add_column(columns, "metric", COLUMN_TEXT, COLUMN_DETAIL);
  }
  for (size_t i = 0; i < count; i++) name_columns(columns, i);
  if (count > 1 || inclusive == NO_COLUMN) return;
  add_alias(columns, all[inclusive].key, inclusive);
  all[inclusive].key = "inclusive";
}

bool cost_columns_begin(CostColumns *columns, Query *query, Table *table, size_t own, size_t inclusive, Error *err) {
  *columns = (CostColumns){query, table, {(uint8_t)own}, {(uint8_t)inclusive}, .first_added = table->column_count};
  size_t each = inclusive == NO_COLUMN ? 1 : 2;
  size_t most = MIN(MAX_SHOWN_METRICS, 1 + (TABLE_MAX_COLUMNS - ROOM_FOR_RANKS - table->column_count) / each);
  if (query->shown > most) return error_set(err, "--metric: this table has room for %zu metrics", most);
  for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++) columns->sources[i] = (uint8_t)i;
  table_widen(table, each * query->shown + MAX_ALIASES);
  if (query->is_named)
    add_named(columns);
  else
    table->whole = query_total(query, query->metrics.items);
  return true;
}

void cost_columns_add(const CostColumns *columns, Row *row, const uint64_t *own) {
  for (size_t i = 0; i < columns->query->shown; i++)
    cost_columns_set(columns, row, i, row->cells[columns->own[i]].number + own[i]);
}

void cost_columns_set_all(const CostColumns *columns, Row *row, const Costs *costs, size_t index) {
  for (size_t i = 0; i < columns->query->shown; i++) {
    cost_columns_set(columns, row, i, costs[i].own[index]);
    if (costs[i].inclusive) cost_columns_set_inclusive(columns, row, i, costs[i].inclusive[index]);
  }
}

const uint64_t *cost_columns_find(const CostColumns *columns, const char *key, const Costs *costs) {
  int column = *key ? table_find_column(columns->table, key) : -1;
  for (size_t i = 0; column >= 0 && i < columns->query->shown; i++) {
    if (columns->sources[column] == columns->own[i]) return costs[i].own;
    if (columns->sources[column] == columns->inclusive[i]) return costs[i].inclusive;
  }
  return NULL;
}

// Time that nobody named stands in for instructions, under the key that timers give it.
static void show_time_alone(CostColumns *columns) {
  Table *table = columns->table;
  Column *all = columns_of(columns);
  int own = table_find_column(table, "self_time_ns");
  if (own < 0) all[own = columns->own[0]].key = "self_time_ns";
  all[own].traits |= COLUMN_SHARE;
  for (size_t i = 0; i < table->column_count; i++) {
    const Metric *metric = all[i].traits & COLUMN_OF_METRIC ? metric_known(all[i].key) : NULL;
    bool is_missing = metric && !metric->is_recorded(columns->query->profile, metric, &(Error){0});
    if (i == (size_t)own || !(is_missing || i == columns->own[0] || i == columns->inclusive[0])) continue;
    all[i].traits |= COLUMN_UNMEASURED;
    VECTOR_EACH(row, &table->rows)(*row)->present &= ~((uint64_t)1 << i);
  }
}

static void name_rows(const CostColumns *columns) {
  const Metric *metric = columns->query->metrics.items;
  size_t tool = columns->first_added + 1;
  VECTOR_EACH(row, &columns->table->rows) {
    row_set_text(*row, tool, metric->tool);
    row_set_text(*row, tool + 1, metric->name);
  }
}

static void rearrange(CostColumns *columns) {
  Table *table = columns->table;
  size_t own = columns->own[0], inclusive = columns->inclusive[0], count = 0;
  size_t last_place = MAX(own, inclusive) - MIN(own, inclusive) == 1 ? MAX(own, inclusive) : MIN(own, inclusive);
  size_t end = columns->query->shown > 1 && !columns->keeps_places ? columns->first_added : table->column_count;
  uint8_t order[TABLE_MAX_COLUMNS];
  for (size_t i = 0; i < end; i++) {
    if (*table->columns[i].key) order[count++] = (uint8_t)i;
    for (size_t added = end; i == last_place && added < table->column_count; added++) order[count++] = (uint8_t)added;
  }
  table_rearrange(table, order, count, columns->sources);
}

bool cost_columns_end(CostColumns *columns, Error *err) {
  const Query *query = columns->query;
  if (query->is_named && query->shown == 1) name_rows(columns);
  if (query->is_named)
    rearrange(columns);
  else if (!query->metrics.items->is_instructions)
    show_time_alone(columns);
  return query_is_sound(query, err);
}
