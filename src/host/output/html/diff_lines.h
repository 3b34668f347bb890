// Each function's source with both runs' costs, as web/types.d.ts describes LineChanges.
#pragma once

#include "html/page.h"

// The base's source files, which several costs share. A zeroed one is empty.
typedef struct {
  Map texts;        // by the address of a path
  size_t searches;  // how many were looked for in git
} OldSources;

void old_sources_free(OldSources *sources);

// The functions that changed most come first, and then the costliest, until there are about `row_limit` lines.
// `with_calls` needs call paths on both sides.
json_t *diff_lines_value(HtmlPage *page, const Comparison *comparison, Cost cost, bool with_calls, OldSources *sources,
                         size_t row_limit);
