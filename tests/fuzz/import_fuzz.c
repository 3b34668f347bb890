// Imports any raw file, and makes every report of it.
#include <assert.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "import/import.h"
#include "profile/heap.h"
#include "raw/format.h"
#include "views/heap/report.h"
#include "views/paths/call_sites.h"
#include "views/paths/tree.h"
#include "views/report.h"

// An input is a sequence of pages, each after one of these. The zeros at a page's end, and pages of zeros, are left
// out, since they would only dilute the mutations.
typedef struct {
  uint16_t number, size;
} PageHead;

static void put(int descriptor, const void *bytes, size_t size, size_t offset) {
  ssize_t written = pwrite(descriptor, bytes, size, (off_t)offset);
  assert(written == (ssize_t)size);
}

static int raw_file_of(const uint8_t *data, size_t size) {
  int descriptor = memfd_create("raw", 0);
  PageHead head;
  for (size_t at = 0; at + sizeof head <= size; at += head.size) {
    memcpy(&head, data + at, sizeof head);
    at += sizeof head;
    put(descriptor, data + at, size - at < head.size ? size - at : head.size, (size_t)head.number * RAW_PAGE);
  }
  put(descriptor, RAW_MAGIC, strlen(RAW_MAGIC), 0);
  put(descriptor, "", 1, (size_t)RAW_PAGE << 17);
  return descriptor;
}

// The column's values must add up to the whole. Frees the table.
static void check_sum(bool made, Table *table, const char *key) {
  assert(made);
  int column = table_find_column(table, key);
  uint64_t sum = 0;
  VECTOR_EACH(row, &table->rows) sum += (*row)->cells[column].number;
  assert(sum == table->whole);
  table_free(table);
}

static void check_path_views(const Profile *profile) {
  Table table;
  Error err;
  check_sum(report_make(profile, &(ReportOptions){.filter.own_code = true}, &table, &err), &table, "instructions");
  check_sum(report_make(profile, &(ReportOptions){.by = "line", .filter.own_code = true}, &table, &err), &table,
            "instructions");
  check_sum(tree_make(profile, &(TreeOptions){.drawn = true}, &table, &err), &table, "instructions");
  check_sum(tree_make(profile, &(TreeOptions){.limits = {.bottom_up = true, .max_depth = 1}}, &table, &err), &table,
            "instructions");
  if (call_sites_make(profile, &(CallSiteOptions){.function = "."}, &table, &err)) table_free(&table);
}

static bool divides_the_whole(const char *view) {
  return fnmatch("@(loop|time|call|finding|object|rank|metric|benchmark)", view, FNM_EXTMATCH) != 0;
}

static void check_heap_views(const Profile *profile) {
  for (unsigned by = 0; heap_view_name(by); by++) {
    Suppressions none = {0};
    HeapReportOptions options = {.by = by, .limit.top = 5, .suppressions = &none, .is_for_text = true};
    Table table;
    LeakVerdict verdict;
    Error err;
    bool made = heap_report_make(profile, &options, &table, &verdict, &err);
    assert(made);
    table_free(&table);
  }
}

static void check_reports(const Profile *profile) {
  for (size_t view = 0; report_view_name(view); view++) {
    ReportOptions options = {.by = report_view_name(view)};
    options.disassemble = strcmp(options.by, "block") == 0;
    Table table;
    Error err;
    bool made = report_make(profile, &options, &table, &err);
    if (profile->plan.probe || !divides_the_whole(options.by)) {
      if (made) table_free(&table);
    } else if (made || profile_has_paths(profile) || strcmp(options.by, "path") != 0) {
      check_sum(made, &table, made ? table.columns[0].key : "");
    }
  }
  if (profile_has_paths(profile) && !profile->plan.probe) check_path_views(profile);
  if (profile_has_heap(profile)) check_heap_views(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!size) return 0;
  int descriptor = raw_file_of(data, size);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  Error err;
  Importer *importer = import_open(path, &(ImportOptions){.no_cache = true}, &err);
  assert(importer);
  for (int polls = data[size - 1] % 4; polls; polls--) import_poll(importer);
  Profile *profile = import_finish(importer, &(ImportRun){0});
  import_close(importer);
  check_reports(profile);
  profile_free(profile);
  close(descriptor);
  return 0;
}
