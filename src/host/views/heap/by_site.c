// The views of allocation sites: a row for each call path that reached an allocator, or for each function or line of
// the user's that such paths leave.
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

#define FIGURE_COLUMNS                                                                              \
  [BYTES] = {.key = "bytes", .type = COLUMN_COUNT, .traits = COLUMN_SHARE},                         \
  [ALLOCATIONS] = {.key = "allocations", .type = COLUMN_COUNT},                                     \
  [PEAK_BYTES] = {.key = "peak_bytes", .type = COLUMN_COUNT},                                       \
  [LOST_BYTES] = {.key = "lost_bytes", .type = COLUMN_COUNT},                                       \
  [REACHABLE_BYTES] = {.key = "reachable_bytes", .type = COLUMN_COUNT},                             \
  [TEMPORARY] = {.key = "temporary", .type = COLUMN_COUNT},                                         \
  [SUPPRESSED_BYTES] = {.key = "suppressed_bytes", .type = COLUMN_COUNT},                           \
  [LIVE_BYTES] = {.key = "live_bytes", .type = COLUMN_COUNT},                                       \
  [LIVE_BLOCKS] = {.key = "live_blocks", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},            \
  [LOST_BLOCKS] = {.key = "lost_blocks", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},            \
  [INDIRECT_BYTES] = {.key = "indirect_bytes", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},      \
  [INTERIOR_BYTES] = {.key = "interior_bytes", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},      \
  [PEAK_SHARE] = {.key = "peak_share", .type = COLUMN_REAL, .traits = COLUMN_DETAIL | COLUMN_RATE}, \
  [NAME] = {.key = "name", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL}

static const Column site_columns[] = {FIGURE_COLUMNS, [PLACE] = PLACE_COLUMNS, [CALLERS] = CALLERS_COLUMN};

#define SOURCE_COLUMNS(file_traits)                                                                      \
  [PLACE] = {.key = "site", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},                               \
  {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_SYMBOL},                                     \
  {.key = "file", .type = COLUMN_TEXT, .traits = (file_traits)}, {.key = "line", .type = COLUMN_NUMBER}, \
  PATH_COLUMNS(COLUMN_DETAIL)

static const Column function_columns[] = {FIGURE_COLUMNS, SOURCE_COLUMNS(COLUMN_PATH)};
static const Column line_columns[] = {FIGURE_COLUMNS, SOURCE_COLUMNS(COLUMN_PATH | COLUMN_LOCATES)};

typedef enum { BY_PATH, BY_FUNCTION, BY_LINE } SiteGrouping;

static void set_verdicts(Row *row, HeapFigures figures, const HeapFigures *suppressed) {
  if (suppressed) {
    row_set_number(row, SUPPRESSED_BYTES, suppressed->lost_bytes);
    figures.lost_bytes -= suppressed->lost_bytes;
    figures.lost_blocks -= suppressed->lost_blocks;
    figures.indirect_bytes -= suppressed->indirect_bytes;
  }
  row_set_number(row, LOST_BYTES, figures.lost_bytes);
  row_set_number(row, LOST_BLOCKS, figures.lost_blocks);
  row_set_number(row, INDIRECT_BYTES, figures.indirect_bytes);
  row_set_number(row, REACHABLE_BYTES, figures.reachable_bytes);
  row_set_number(row, INTERIOR_BYTES, figures.interior_bytes);
}

static Row *add_figures(HeapReport *report, const HeapSum *sum, const HeapFigures *suppressed, uint64_t whole_peak) {
  const HeapFigures *figures = &sum->figures;
  Row *row = view_add_row(report->table, figures->bytes);
  row_set_number(row, ALLOCATIONS, figures->allocations);
  row_set_number(row, PEAK_BYTES, figures->peak_bytes);
  row_set(row, PEAK_SHARE, (Cell){.real = whole_peak ? (double)figures->peak_bytes / (double)whole_peak : 0});
  row_set_number(row, TEMPORARY, figures->temporary);
  if (!report->options->is_for_text || figures->live_bytes != figures->lost_bytes + figures->reachable_bytes)
    row_set_number(row, LIVE_BYTES, figures->live_bytes);
  row_set_number(row, LIVE_BLOCKS, figures->live_blocks);
  if (sum->is_judged) set_verdicts(row, *figures, suppressed);
  return row;
}

static void describe(HeapReport *report, Row *row, uint32_t node, SiteGrouping by) {
  if (by == BY_PATH) {
    row_set_text(row, NAME, places_callee(&report->places, node));
    places_set(&report->places, row, PLACE, node);
    return;
  }
  Frame frame = places_own_frame(&report->places, node);
  if (by == BY_FUNCTION) frame = frame_at_entry(report->profile, frame.id);
  const char *name = frame_names(report->profile, frame.id)->name;
  row_set_text(row, PLACE + PLACE_SITE, by == BY_LINE ? places_site(&report->places, node) : name);
  row_set_text(row, PLACE + PLACE_FUNCTION, name);
  row_set_text(row, NAME, name);
  row_set_position(row, PLACE + PLACE_FILE, report->profile, frame.file, frame.line);
}

// For each node that allocates, the first that has the same row. After --own-code, several have one path.
static uint32_t *group_nodes(HeapReport *report, SiteGrouping by) {
  const Paths *paths = &report->selection.paths;
  uint32_t *groups = memory_zeroed(paths->nodes.count, sizeof *groups);
  Trie keys = trie_new(0);
  Map firsts = {0};
  VECTOR_EACH(site, &report->profile->heap_sites) {
    if (groups[site->node]) continue;
    const PathNode *node = &paths->nodes.items[site->node];
    uint64_t key = (uint64_t)node->parent << 32 | node->edge;
    if (by != BY_PATH) {
      Frame frame = places_own_frame(&report->places, site->node);
      key = trie_child(&keys, 0, frame.id);
      if (by == BY_LINE) key = trie_child(&keys, trie_child(&keys, (uint32_t)key, frame.file), frame.line);
    }
    if (!map_get(&firsts, key)) map_put(&firsts, key, site->node);
    groups[site->node] = (uint32_t)map_get(&firsts, key);
  }
  map_free(&firsts);
  trie_free(&keys);
  return groups;
}

// Returns whether the filters left any site.
static bool add_groups(HeapReport *report, SiteGrouping by, uint64_t whole_peak) {
  const Selection *selection = &report->selection;
  uint32_t *groups = group_nodes(report, by);
  bool *is_suppressed = memory_zeroed(selection->paths.nodes.count, sizeof *is_suppressed);
  for (size_t i = 0; i < selection->paths.nodes.count; i++)
    is_suppressed[i] = selection->nodes[i] && report->suppressed[i];
  HeapSums sums = heap_sum_by_group(report->profile, selection->scopes, selection->nodes, groups);
  HeapSums parts = heap_sum_by_group(report->profile, selection->scopes, is_suppressed, groups);
  size_t next = 0;
  VECTOR_EACH(sum, &sums) {
    const HeapFigures *part =
        next < parts.count && parts.items[next].node == sum->node ? &parts.items[next++].figures : NULL;
    if (!report->options->leaks_only || sum->figures.lost_blocks > (part ? part->lost_blocks : 0))
      describe(report, add_figures(report, sum, part, whole_peak), sum->node, by);
  }
  bool has_any = sums.count;
  VECTOR_FREE(&sums);
  VECTOR_FREE(&parts);
  free(is_suppressed);
  free(groups);
  return has_any;
}

static void add_rows(HeapReport *report, SiteGrouping by) {
  const HeapReportOptions *options = report->options;
  Table *table = report->table;
  HeapFigures all = heap_sum_all(report->profile, NULL, NULL).figures;
  table->whole = all.bytes;
  bool is_any_chosen = add_groups(report, by, all.peak_bytes);
  table_sort(table, BYTES);
  if (options->leaks_only || options->leaks_first) table_sort(table, LOST_BYTES);
  if (!is_any_chosen && !table->notes.count) view_explain_emptiness("allocations", &options->filter, table);
  if (is_any_chosen && !table->rows.count) table_note(table, "no leak was found");
}

static void add_sites(HeapReport *report) { add_rows(report, BY_PATH); }
static void add_functions(HeapReport *report) { add_rows(report, BY_FUNCTION); }
static void add_lines(HeapReport *report) { add_rows(report, BY_LINE); }

const HeapView heap_site_view = {
    .name = "site", VIEW_COLUMNS(site_columns), .last_is_for_text = true, .has_leaks = true, .add_rows = add_sites};
const HeapView heap_function_view = {
    .name = "function", VIEW_COLUMNS(function_columns), .has_leaks = true, .add_rows = add_functions};
const HeapView heap_line_view = {.name = "line", VIEW_COLUMNS(line_columns), .has_leaks = true, .add_rows = add_lines};
