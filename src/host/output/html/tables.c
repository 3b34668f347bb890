// The parts that are the tables of other commands, so that the page's figures are theirs. Where a command would refuse
// the profile, the overview has its words in place of the part.
#include <string.h>

#include "html/packed_table.h"
#include "html/parts.h"
#include "profile/runtimes.h"
#include "query/metric.h"
#include "views/heap/report.h"
#include "views/mix/mix.h"
#include "views/mix/usage.h"
#include "views/report.h"

enum { OVERVIEW_ROWS = 30, ROWS_WITH_SOURCE = 1000, MIX_ROWS = 2000, PATH_ROWS = 3000, HEAP_SAMPLES = 50000 };

static const struct {
  const char *by;
  size_t rows;
} reports[] = {{"function", 40000},   {"module", 2000},       {"line", 10000},     {"loop", 5000},  {"thread", 5000},
               {"process", 5000},     {"region", 2000},       {"syscall", 2000},   {"time", 10000}, {"rank", 5000},
               {"object", PATH_ROWS}, {"finding", PATH_ROWS}, {"benchmark", 10000}};

// Gives the first rows of the table by line their lines' text.
static void add_sources(HtmlPage *page, const Table *table, json_t *value) {
  int file = table_find_column(table, "file"), line = table_find_column(table, "line");
  json_t *sources = json_array();
  for (size_t i = 0; i < json_array_size(json_object_get(value, "rows")) && i < ROWS_WITH_SOURCE; i++) {
    const Row *row = table->rows.items[i];
    bool is_known = row_has(row, file) && row_has(row, line);
    uint32_t index = is_known ? page_file_at(page, row->cells[file].text) : PROFILE_NONE;
    value_push(sources, page_source_line(page, index, (uint32_t)row->cells[line].number));
  }
  value_set(value, "sources", sources);
}

static json_t *first_rows(HtmlPage *page, const char *name, const Table *table, size_t rows) {
  json_t *value = packed_table(page, table, &page->subjects, rows);
  if (strcmp(name, "line") == 0) add_sources(page, table, value);
  return value;
}

// Frees the table. NULL stands for one that could not be made.
static void add_table(const SliceWriter *writer, const char *name, Table *table, size_t rows, const Error *trouble) {
  if (!table) {
    value_set(json_object_get(writer->overview, "troubles"), name, value_text(trouble->text));
    return;
  }
  value_set(json_object_get(writer->overview, "tables"), name, first_rows(writer->page, name, table, OVERVIEW_ROWS));
  page_add_part(writer->page, first_rows(writer->page, name, table, rows), "%u/%s", writer->slice->number, name);
  table_free(table);
}

static void add_report(const SliceWriter *writer, const char *name, ReportOptions options) {
  const Profile *profile = writer->page->profile;
  options.filter.own_code &= report_takes_own_code(options.by) && profile_counts_instructions(profile);
  // The writer's paths may have been shortened already.
  options.lender = options.filter.own_code ? writer->page->lender : writer->query;
  Table table;
  Error trouble;
  bool is_made = report_make(profile, &options, &table, &trouble);
  add_table(writer, name, is_made ? &table : NULL, options.limit.top, &trouble);
}

// A script's functions cost next to nothing themselves, so the overview always has them with the runtime's work.
static void add_reports(const SliceWriter *writer, const Filter *filter) {
  ReportOptions options = {.filter = *filter};
  for (size_t i = 0; i < COUNT_OF(reports); i++) {
    options.by = reports[i].by;
    options.limit.top = slice_allowance(writer->slice, reports[i].rows);
    add_report(writer, options.by, options);
  }
  if (filter->own_code || !profile_has_scripts(writer->page->profile)) return;
  options.filter.own_code = true;
  add_report(writer, "script",
             (ReportOptions){.by = "function", .filter = options.filter, .limit = {.top = OVERVIEW_ROWS}});
}

static void add_mixes(const SliceWriter *writer, const Filter *filter, const ClassifiedCode *classified) {
  Usage usage = {0};
  for (unsigned key = 0; mix_key_name(key); key++) {
    Table table;
    Error trouble;
    bool is_made = profile_check_blocks(writer->page->profile, &trouble) &&
                   mix_make(classified, &(MixOptions){.by = key, .filter = *filter, .kept = &usage}, &table, &trouble);
    char *name = memory_format("mix/%s", mix_key_name(key));
    add_table(writer, name, is_made ? &table : NULL, MIX_ROWS, &trouble);
    free(name);
  }
  usage_free(&usage);
}

static void add_heap_table(const SliceWriter *writer, const char *view, HeapReportOptions options) {
  static const Suppressions none;
  bool is_over_time = strcmp(view, "time") == 0;
  size_t rows = slice_allowance(writer->slice, is_over_time ? HEAP_SAMPLES : PATH_ROWS);
  options.suppressions = &none;
  if (!is_over_time) options.limit.top = rows;
  Table table;
  LeakVerdict verdict;
  Error trouble;
  bool is_made = heap_report_make(writer->page->profile, &options, &table, &verdict, &trouble);
  // A limit merges the samples of the largest heap, where taking the first rows would cut all of them short.
  if (is_made && is_over_time && table.rows.count > rows) {
    table_free(&table);
    options.limit.top = rows;
    is_made = heap_report_make(writer->page->profile, &options, &table, &verdict, &trouble);
  }
  if (is_made && options.leaks_only && verdict.doubt.text[0])
    value_set(writer->overview, "leak_doubt", value_text(verdict.doubt.text));
  char *name = memory_format("heap/%s", view);
  add_table(writer, name, is_made ? &table : NULL, rows, &trouble);
  free(name);
}

// Leaks have a table of their own, since a small one would not be among the costliest sites.
static void add_heap(const SliceWriter *writer, const Filter *filter) {
  for (unsigned by = 0; heap_view_name(by); by++)
    if (!heap_view_sums_paths(by))
      add_heap_table(writer, heap_view_name(by), (HeapReportOptions){.by = by, .filter = *filter});
  add_heap_table(writer, "leak", (HeapReportOptions){.filter = *filter, .leaks_only = true});
}

void parts_add_tables(const SliceWriter *writer) {
  Filter filter = slice_filter(writer->page, writer->slice);
  add_reports(writer, &filter);
  add_mixes(writer, &filter, writer->query->classified);
  add_heap(writer, &filter);
}
