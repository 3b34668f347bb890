// What an export is asked for.
#pragma once

#include "query/query.h"
#include "views/coverage/coverage.h"
#include "views/mix/mix.h"

// A part of one of Valgrind's files, as `census valgrind` asks callgrind's or cachegrind's format for it.
typedef struct {
  const char *header;                // the lines before those of positions and events
  const Metrics *events;             // in place of the filter's metrics
  const ClassifiedCode *classified;  // which the parts share; or NULL
  uint64_t *totals;                  // for each event; the part's are added to them
  bool omits_addresses, omits_lines, repeats_names, lists_jumps;
} ValgrindPart;

typedef struct {
  Filter filter;
  const char *root;  // a pattern for the functions at which paths start, or NULL
  bool only_findings;
  uint64_t min_duration_ns;
  size_t top;  // 0 for the format's own limit; SIZE_MAX for none
  MixKey mix_key;
  const char *origin;        // a commit's hash, or NULL
  const Coverage *coverage;  // for a format that TAKES_COVERAGE, as is the next
  SourceMap source_map;
  const ValgrindPart *part;  // or NULL
} ExportOptions;
