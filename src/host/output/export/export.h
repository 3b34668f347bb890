// Writes a profile in the formats that other tools read. Each format is one file, and one row in export.c.
#pragma once

#include <stdio.h>

#include "export/options.h"

// The options that mean something to a format, besides the filters.
typedef enum {
  TAKES_METRIC = 1 << 0,
  TAKES_ROOT = 1 << 1,
  TAKES_MIN_DURATION = 1 << 2,
  TAKES_TOP = 1 << 3,
  TAKES_MIX_KEY = 1 << 4,
  TAKES_ORIGIN = 1 << 5,
  TAKES_COVERAGE = 1 << 6,
  TAKES_FINDINGS = 1 << 7,
  TAKES_METRIC_LIST = 1 << 8,
} ExportOption;

typedef struct Export Export;

typedef struct {
  const char *name;
  bool (*write)(Export *export, Error *err);
  unsigned takes;  // ExportOption bits
  bool is_binary;
  QueryKind kind;
  const char *(*usual_metric)(const Profile *profile);  // if it is not that of any query
  // If its readers want a folder with a file for each thread: the name of one, which the caller frees.
  char *(*thread_file_name)(const Profile *profile, uint32_t thread);
} ExportFormat;

// NULL from the first index past the last.
const ExportFormat *export_format(size_t index);
// In any letter case. NULL if there is none.
const ExportFormat *export_format_named(const char *name);

// Warnings go to the table's notes. A profile that lacks the data fails before anything is written, and names the
// option that records it. The caller checks the stream for errors.
bool export_write(const ExportFormat *format, const Profile *profile, const ExportOptions *options, FILE *stream,
                  Table *notes, Error *err);
