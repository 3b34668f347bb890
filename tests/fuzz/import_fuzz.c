// Imports any raw file, and makes every report of it.
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/report.h"
#include "import/import.h"
#include "raw/format.h"

// An input starts with the header's fields from `used` to `losses`. The extents follow, a quarter of each page, since
// the rest of a small run's pages is zeros that would only dilute the mutations.
enum { FIELD_BYTES = offsetof(RawHeader, start_status) - offsetof(RawHeader, used), PAGE_BYTES = RAW_PAGE / 4 };

static void put(int descriptor, const void *bytes, size_t size, size_t offset) {
  ssize_t written = pwrite(descriptor, bytes, size, (off_t)offset);
  assert(written == (ssize_t)size);
}

static int raw_file_of(const uint8_t *data, size_t size) {
  int descriptor = memfd_create("raw", 0);
  put(descriptor, RAW_MAGIC, strlen(RAW_MAGIC), 0);
  put(descriptor, data, FIELD_BYTES, offsetof(RawHeader, used));
  size_t offset = RAW_HEADER_BYTES;
  for (size_t at = FIELD_BYTES; at < size; at += PAGE_BYTES, offset += RAW_PAGE)
    put(descriptor, data + at, size - at < PAGE_BYTES ? size - at : PAGE_BYTES, offset);
  put(descriptor, "", 1, offset);
  return descriptor;
}

static void check_reports(const Profile *profile) {
  for (size_t view = 0; report_view_name(view); view++) {
    ReportOptions options = {.by = report_view_name(view)};
    options.disassemble = strcmp(options.by, "block") == 0;
    Table table;
    Error err;
    bool made = report_make(profile, &options, &table, &err);
    assert(made);
    uint64_t sum = 0;
    VECTOR_EACH(row, &table.rows) sum += (*row)->cells[0].number;
    assert(sum == table.whole);
    table_free(&table);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < FIELD_BYTES) return 0;
  int descriptor = raw_file_of(data, size);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  Error err;
  Importer *importer = import_open(path, &(ImportOptions){.no_cache = true}, &err);
  assert(importer);
  for (int polls = data[0] % 4; polls; polls--) import_poll(importer);
  Profile *profile = import_finish(importer, &(ImportRun){0});
  import_close(importer);
  check_reports(profile);
  profile_free(profile);
  close(descriptor);
  return 0;
}
