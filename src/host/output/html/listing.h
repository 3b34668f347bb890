// One function's source lines and instructions with their counts, as web/types.d.ts describes Listing.
#pragma once

#include "base/map.h"
#include "html/page.h"
#include "query/code.h"
#include "query/listing.h"
#include "query/query.h"

// The inclusive cost of the calls from each site; empty without call paths. The caller frees it.
Map listing_sum_calls(const Query *query);

// The listing must be loaded. Adds the number of its lines and instructions to `rows`. `cycles` may be NULL.
json_t *listing_value(HtmlPage *page, const Listing *listing, const Map *calls, CodeCosts *cycles, size_t *rows);
