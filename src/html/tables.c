// The parts that are the tables of other commands, so that the page's figures are theirs.
#include "analysis/mix.h"
#include "analysis/report.h"
#include "html/parts.h"

enum { OVERVIEW_ROWS = 12, MIX_ROWS = 2000 };

static const struct {
  const char *by;
  size_t rows;
} reports[] = {{"function", 40000}, {"module", 2000}, {"line", 10000},   {"loop", 5000}, {"thread", 5000},
               {"process", 5000},   {"region", 2000}, {"syscall", 2000}, {"time", 10000}};

static void add_table(const SliceWriter *writer, const char *name, Table *table, size_t rows) {
  value_set(writer->overview, name, value_table(table, OVERVIEW_ROWS));
  page_add_part(writer->page, value_table(table, slice_allowance(writer->slice, rows)), "%u/%s", writer->slice->number,
                name);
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

bool parts_add_tables(const SliceWriter *writer, const Inventory *inventory, Error *err) {
  for (size_t i = 0; i < COUNT_OF(reports); i++) {
    ReportOptions options = {.by = reports[i].by, .filter = slice_filter(writer->page, writer->slice)};
    Table table;
    if (!report_make(writer->page->profile, &options, &table, err)) return false;
    add_table(writer, reports[i].by, &table, reports[i].rows);
  }
  return add_mixes(writer, inventory, err);
}
