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

typedef struct {
  uint64_t instructions, threads;
  uint32_t last_thread;  // plus one; a thread's scopes follow one another
} Sum;

static void add_regions(const Profile *profile, const Selection *selection, const ReportOptions *options,
                        Table *table) {
  uint64_t *by_scope = selection_scope_instructions(profile, selection);
  Sum *sums = memory_zeroed(profile->regions.count, sizeof *sums);
  for (size_t i = 0; i < profile->scopes.count; i++) {
    const ProfileScope *scope = &profile->scopes.items[i];
    Sum *sum = &sums[scope->region];
    if (!by_scope[i]) continue;
    sum->instructions += by_scope[i];
    sum->threads += sum->last_thread != scope->thread + 1;
    sum->last_thread = scope->thread + 1;
  }
  for (size_t i = 0; i < profile->regions.count; i++) {
    if (!sums[i].instructions) continue;
    const ProfileRegion *region = &profile->regions.items[i];
    Row *row = view_add_row(table, sums[i].instructions);
    row_set_text(row, NAME, region->name);
    row_set_number(row, NUMBER, region->number);
    // Entries are kept for the whole profile alone.
    if (region->entries && !options->filter.rank) row_set_number(row, ENTRIES, region->entries);
    row_set_number(row, THREADS, sums[i].threads);
  }
  if (profile->regions.count == 1 && !profile->regions.items[0].number)
    table_note(table,
               "this run has no regions; mark them with census/markers.h, or record with --start-at or --only-in");
  free(sums);
  free(by_scope);
}

const View region_view = {.name = "region", VIEW_COLUMNS(columns), .add_rows = add_regions};
