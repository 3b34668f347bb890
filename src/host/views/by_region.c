// The view by region.
#include "views/views.h"

enum { NAME = 1, NUMBER, ENTRIES, THREADS };
static const Column columns[] = {
    INSTRUCTIONS_COLUMN,
    [NAME] = {.key = "name", .type = COLUMN_TEXT},
    [NUMBER] = {.key = "region", .type = COLUMN_NUMBER},
    [ENTRIES] = {.key = "entries", .type = COLUMN_COUNT},
    [THREADS] = {.key = "threads", .type = COLUMN_COUNT},
};

// How many threads have a cost in each region. The caller frees the result.
static uint64_t *count_threads(Report *report) {
  const Profile *profile = report->profile;
  Query *query = &report->query;
  uint64_t *threads = memory_zeroed(profile->regions.count, sizeof *threads);
  uint32_t *last =
      memory_zeroed(profile->regions.count, sizeof *last);  // plus one; a thread's scopes follow one another
  const Metric *metric = profile_counts_instructions(profile) ? instructions_metric : calls_metric;
  uint64_t *by_scope = query_by_scope(query, metric, (Grouping){.count = profile->scopes.count});
  VECTOR_EACH(scope, &profile->scopes) {
    if (!by_scope[scope - profile->scopes.items]) continue;
    threads[scope->region] += last[scope->region] != scope->thread + 1;
    last[scope->region] = scope->thread + 1;
  }
  free(by_scope);
  free(last);
  return threads;
}

static void add_regions(Report *report) {
  const Profile *profile = report->profile;
  Costs *costs = report_by_scope(report, offsetof(ProfileScope, region), NULL, profile->regions.count);
  uint64_t *threads = count_threads(report);
  for (size_t i = 0; i < profile->regions.count; i++) {
    Row *row = report_add_row(report, costs, i);
    if (!row) continue;
    const ProfileRegion *region = &profile->regions.items[i];
    row_set_text(row, NAME, region->name);
    row_set_number(row, NUMBER, region->number);
    // Entries are kept for the whole profile alone.
    if (region->entries && !report->options->filter.rank) row_set_number(row, ENTRIES, region->entries);
    row_set_number(row, THREADS, threads[i]);
  }
  if (profile->regions.count == 1 && !profile->regions.items[0].number)
    table_note(report->table,
               "this run has no regions; mark them with census/markers.h, or record with --start-at or --only-in");
  free(threads);
  report_free_costs(report, costs);
}

const View region_view = {.name = "region", VIEW_COLUMNS(columns), .add_costs = add_regions};
