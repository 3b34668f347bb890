// The view by benchmark.
#include "query/benchmarks.h"
#include "views/views.h"

enum { NAME = 1, LAPS, FAILURE };
static const Column columns[] = {
    {.key = "instructions", .type = COLUMN_COUNT},
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [LAPS] = {.key = "laps", .type = COLUMN_COUNT},
    [FAILURE] = {.key = "failure", .type = COLUMN_TEXT},
};

static void add_benchmarks(Report *report) {
  const Profile *profile = report->profile;
  const Query *query = &report->query;
  Costs *costs = report_by_scope(report, offsetof(ProfileScope, region), NULL, profile->regions.count);
  for (size_t i = 0; i < profile->regions.count; i++) {
    const ProfileRegion *region = &profile->regions.items[i];
    if (!region_is_benchmark(region) || !query->selection.regions[i]) continue;
    Row *row = table_add_row(report->table);
    row_set_text(row, NAME, region->name);
    row_set_text(row, FAILURE, region->failure);
    if (region->failure) continue;
    row_set_number(row, LAPS, region->laps);
    for (size_t j = 0; j < query->shown; j++)
      cost_columns_set(&report->columns, row, j, cost_of_lap(&query->metrics.items[j], costs[j].own[i], region->laps));
  }
  if (!profile_has_benchmarks(profile)) table_note(report->table, NO_BENCHMARKS);
  report_free_costs(report, costs);
}

const View benchmark_view = {.name = "benchmark", VIEW_COLUMNS(columns), .add_costs = add_benchmarks};
