// Relabels a view's table. The selection puts the metric into the costs of its paths.
#include "views/metric_views.h"

#include <string.h>

#include "query/heap/metrics.h"

enum { TOOL, METRIC };
static const Column added_columns[] = {
    [TOOL] = {.key = "tool", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [METRIC] = {.key = "metric", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
};

bool metric_view_begin(const Profile *profile, const Filter *filter, Table *table, Error *err) {
  if (!filter->metric) return true;
  const ProfileMetric *metric = filter_find_metric(profile, filter, err);
  if (!metric) return false;
  Column *columns = arena_allocate(&table->arena, table->column_count * sizeof *columns + sizeof added_columns);
  memcpy(mempcpy(columns, table->columns, table->column_count * sizeof *columns), added_columns, sizeof added_columns);
  columns[table_find_column(table, "instructions")].key = "value";
  table->columns = columns;
  table->column_count += COUNT_OF(added_columns);
  table->whole = metric->kind == METRIC_WHOLE && metric->whole ? metric->whole : metric->total;
  if (metric == heap_metric_named(metric->name)) table->whole = heap_metric_total(profile, metric);
  if (strcmp(metric->name, "instructions") != 0)
    VECTOR_PUSH(&table->figures, (Figure){{.key = metric->name, .type = COLUMN_COUNT}, {.number = table->whole}});
  return true;
}

void metric_view_end(const Profile *profile, const Filter *filter, Table *table) {
  if (!filter->metric) return;
  Error ignored;
  const ProfileMetric *metric = filter_find_metric(profile, filter, &ignored);
  size_t first = table->column_count - COUNT_OF(added_columns);
  VECTOR_EACH(row, &table->rows) {
    row_set_text(*row, first + TOOL, metric->tool);
    row_set_text(*row, first + METRIC, metric->name);
  }
}
