// What a report is asked for.
#pragma once

#include "query/filter.h"

typedef struct {
  const char *by;  // one of report_view_name's; NULL for "function"
  Filter filter;
  RowLimit limit;
  bool disassemble;      // for blocks
  bool per_path;         // for blocks and objects
  bool inlined;          // for functions
  bool sums_helpers;     // for paths: the cheap ones within a script's runtime
  struct Query *lender;  // one of the same scopes, whose unpacked parts can be used; or NULL
  bool is_brief;         // without the explanation of cycles
} ReportOptions;
