// One function's source lines and instructions with their counts, as web/types.d.ts describes Listing.
#pragma once

#include "analysis/listing.h"
#include "html/page.h"

// The listing must be loaded. Adds the number of its lines and instructions to `rows`.
json_t *listing_value(HtmlPage *page, const Listing *listing, size_t *rows);
