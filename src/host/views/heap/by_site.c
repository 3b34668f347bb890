// The view by allocation site: a row for each call path that reached an allocator.
#include "query/heap/sums.h"
#include "views/heap/views.h"
#include "views/views.h"

enum {
  BYTES,
  ALLOCATIONS,
  PEAK_BYTES,
  LOST_BYTES,
  PLACE,
  REACHABLE_BYTES = PLACE + PLACE_COLUMN_COUNT,
  TEMPORARY,
  SUPPRESSED_BYTES,
  LIVE_BYTES,
  LIVE_BLOCKS,
  LOST_BLOCKS,
  INDIRECT_BYTES,
  INTERIOR_BYTES,
  PEAK_SHARE,
  NAME,
  CALLERS,
};
static const Column columns[] = {
    [BYTES] = {.key = "bytes", .type = COLUMN_COUNT, .traits = COLUMN_SHARE},
    [ALLOCATIONS] = {.key = "allocations", .type = COLUMN_COUNT},
    [PEAK_BYTES] = {.key = "peak_bytes", .type = COLUMN_COUNT},
    [LOST_BYTES] = {.key = "lost_bytes", .type = COLUMN_COUNT},
    [PLACE] = PLACE_COLUMNS,
    [REACHABLE_BYTES] = {.key = "reachable_bytes", .type = COLUMN_COUNT},
    [TEMPORARY] = {.key = "temporary", .type = COLUMN_COUNT},
    [SUPPRESSED_BYTES] = {.key = "suppressed_bytes", .type = COLUMN_COUNT},
    [LIVE_BYTES] = {.key = "live_bytes", .type = COLUMN_COUNT},
    [LIVE_BLOCKS] = {.key = "live_blocks", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [LOST_BLOCKS] = {.key = "lost_blocks", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [INDIRECT_BYTES] = {.key = "indirect_bytes", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [INTERIOR_BYTES] = {.key = "interior_bytes", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [PEAK_SHARE] = {.key = "peak_share", .type = COLUMN_REAL, .traits = COLUMN_DETAIL | COLUMN_RATE},
    [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [CALLERS] = CALLERS_COLUMN,
};

static void set_verdicts(Row *row, HeapFigures figures, bool is_suppressed) {
  if (is_suppressed) {
    row_set_number(row, SUPPRESSED_BYTES, figures.lost_bytes);
    figures.lost_bytes = figures.lost_blocks = figures.indirect_bytes = 0;
  }
  row_set_number(row, LOST_BYTES, figures.lost_bytes);
  row_set_number(row, LOST_BLOCKS, figures.lost_blocks);
  row_set_number(row, INDIRECT_BYTES, figures.indirect_bytes);
  row_set_number(row, REACHABLE_BYTES, figures.reachable_bytes);
  row_set_number(row, INTERIOR_BYTES, figures.interior_bytes);
}

static void add_site(HeapReport *report, const HeapSum *sum, uint64_t whole_peak) {
  const HeapFigures *figures = &sum->figures;
  Row *row = view_add_row(report->table, figures->bytes);
  row_set_number(row, ALLOCATIONS, figures->allocations);
  row_set_number(row, PEAK_BYTES, figures->peak_bytes);
  row_set(row, PEAK_SHARE, (Cell){.real = whole_peak ? (double)figures->peak_bytes / (double)whole_peak : 0});
  row_set_number(row, TEMPORARY, figures->temporary);
  if (!report->options->is_for_text || figures->live_bytes != figures->lost_bytes + figures->reachable_bytes)
    row_set_number(row, LIVE_BYTES, figures->live_bytes);
  row_set_number(row, LIVE_BLOCKS, figures->live_blocks);
  if (sum->is_judged) set_verdicts(row, *figures, report->suppressed[sum->node]);
  row_set_text(row, NAME, places_callee(&report->places, sum->node));
  places_set(&report->places, row, PLACE, sum->node);
}

static void add_sites(HeapReport *report) {
  const HeapReportOptions *options = report->options;
  Table *table = report->table;
  HeapFigures all = heap_sum_all(report->profile, NULL, NULL).figures;
  HeapSums sums = heap_sum_by_node(report->profile, report->selection.scopes);
  table->whole = all.bytes;
  bool is_any_chosen = false;
  VECTOR_EACH(sum, &sums) {
    if (!report->selection.nodes[sum->node]) continue;
    is_any_chosen = true;
    if (!options->leaks_only || (sum->figures.lost_blocks && !report->suppressed[sum->node]))
      add_site(report, sum, all.peak_bytes);
  }
  VECTOR_FREE(&sums);
  table_sort(table, BYTES);
  if (options->leaks_only || options->leaks_first) table_sort(table, LOST_BYTES);
  if (!is_any_chosen && !table->notes.count) view_explain_emptiness("allocations", &options->filter, table);
  if (is_any_chosen && !table->rows.count) table_note(table, "no leak was found");
}

const HeapView heap_site_view = {
    .name = "site", VIEW_COLUMNS(columns), .last_is_for_text = true, .add_rows = add_sites};
