// What a view of the heap is asked for.
#pragma once

#include "query/filter.h"
#include "query/heap/suppressions.h"

typedef struct {
  unsigned by;  // as for heap_view_name
  Filter filter;
  RowLimit limit;
  const Suppressions *suppressions;
  bool leaks_only;   // for sites
  bool leaks_first;  // the same
  bool is_for_text;  // paths go under their rows
} HeapReportOptions;
