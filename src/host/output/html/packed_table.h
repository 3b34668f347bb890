// A table as web/types.d.ts describes PackedTable.
#pragma once

#include "html/page.h"

// Takes the first rows, and fewer if their lists are long. `subjects` is one of those of html/frames.h.
json_t *packed_table(HtmlPage *page, const Table *table, const Map *subjects, size_t row_limit);
