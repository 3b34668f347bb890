// What an export is asked for.
#pragma once

#include "query/query.h"
#include "views/coverage/coverage.h"
#include "views/mix/mix.h"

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
} ExportOptions;
