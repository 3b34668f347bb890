// The parts that are the tables of other commands, so that the page's figures are theirs.
#include <string.h>

#include "analysis/heap/report.h"
#include "analysis/mix.h"
#include "analysis/report.h"
#include "base/map.h"
#include "html/parts.h"
#include "profile/heap.h"

enum { OVERVIEW_ROWS = 30, MIX_ROWS = 2000, ROWS_WITH_SOURCE = 1000, PATH_ROWS = 3000, HEAP_SAMPLES = 50000 };

static bool has_ranks(const Profile *profile) { return profile->ranks.count > 1; }

static const struct {
  const char *by;
  size_t rows;
  bool (*is_recorded)(const Profile *profile);  // NULL if every profile has it
} reports[] = {
    {"function", .rows = 40000}, {"module", .rows = 2000},  {"line", .rows = 10000},  {"loop", .rows = 5000},
    {"thread", .rows = 5000},    {"process", .rows = 5000}, {"region", .rows = 2000}, {"syscall", .rows = 2000},
    {"time", .rows = 10000},     {"rank", 5000, has_ranks},
};

// Gives the first rows of the table by line one more column, with the line's text.
static void add_source_column(HtmlPage *page, const Table *table, json_t *value) {
  Map files = {0};  // by the address of its path: a file's index, plus one
  for (size_t i = 0; i < page->profile->files.count; i++)
    map_put(&files, (uintptr_t)page->profile->files.items[i].path, i + 1);
  int file = table_find_column(table, "file"), line = table_find_column(table, "line");
  json_t *sources = json_array();
  for (size_t i = 0; i < json_array_size(json_object_get(value, "rows")) && i < ROWS_WITH_SOURCE; i++) {
    const Row *row = table->rows.items[i];
    bool is_known = row_has(row, file) && row_has(row, line);
    value_push(sources, is_known
                            ? page_source_line(page, (uint32_t)map_get(&files, (uintptr_t)row->cells[file].text) - 1,
                                               (uint32_t)row->cells[line].number)
                            : json_null());
  }
  value_set(value, "sources", sources);
  map_free(&files);
}

// Frees the table.
static void add_table(const SliceWriter *writer, const char *name, Table *table, size_t rows) {
  json_t *first = value_table(table, OVERVIEW_ROWS), *all = value_table(table, slice_allowance(writer->slice, rows));
  if (strcmp(name, "line") == 0) {
    add_source_column(writer->page, table, first);
    add_source_column(writer->page, table, all);
  }
  value_set(writer->overview, name, first);
  page_add_part(writer->page, all, "%u/%s", writer->slice->number, name);
  table_free(table);
}

static bool add_mixes(const SliceWriter *writer, const Inventory *inventory, Error *err) {
  for (unsigned key = 0; mix_key_name(key); key++) {
    MixOptions options = {.by = key, .filter = slice_filter(writer->page, writer->slice)};
    Table table;
    if (!mix_make(inventory, &options, &table, err)) return false;
    if (key == MIX_BY_CATEGORY) value_set(writer->overview, "category", value_table(&table, OVERVIEW_ROWS));
    page_add_part(writer->page, value_table(&table, MIX_ROWS), "%u/mix/%s", writer->slice->number, mix_key_name(key));
    table_free(&table);
  }
  return true;
}

// The views other than `site` and `time` are written only if they have rows.
static bool add_heap(const SliceWriter *writer, Error *err) {
  static const Suppressions none;
  for (unsigned by = 0; heap_view_name(by); by++) {
    const char *name = heap_view_name(by);
    if (strcmp(name, "call") == 0 && !writer->page->profile->heap_traces.count) continue;
    bool is_over_time = strcmp(name, "time") == 0;
    size_t rows = is_over_time ? HEAP_SAMPLES : slice_allowance(writer->slice, PATH_ROWS);
    HeapReportOptions options = {.by = by,
                                 .filter = slice_filter(writer->page, writer->slice),
                                 .limit = {.top = is_over_time ? 0 : rows},
                                 .suppressions = &none};
    Table table;
    LeakVerdict verdict;
    if (!heap_report_make(writer->page->profile, &options, &table, &verdict, err)) return false;
    if (!by) value_set(writer->overview, "heap", value_table(&table, OVERVIEW_ROWS));
    if (!by || is_over_time || table.rows.count)
      page_add_part(writer->page, value_table(&table, rows), "%u/heap/%s", writer->slice->number, name);
    table_free(&table);
  }
  return true;
}

bool parts_add_tables(const SliceWriter *writer, const Inventory *inventory, Error *err) {
  for (size_t i = 0; i < COUNT_OF(reports); i++) {
    if (reports[i].is_recorded && !reports[i].is_recorded(writer->page->profile)) continue;
    ReportOptions options = {.by = reports[i].by, .filter = slice_filter(writer->page, writer->slice)};
    Table table;
    if (!report_make(writer->page->profile, &options, &table, err)) return false;
    add_table(writer, reports[i].by, &table, reports[i].rows);
  }
  return add_mixes(writer, inventory, err) && (!profile_has_heap(writer->page->profile) || add_heap(writer, err));
}
