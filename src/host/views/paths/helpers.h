// The cheap paths within a script's runtime and libraries, of which even a short script has half a million.
#pragma once

#include "query/query.h"

// For each node, the caller in whose row of helpers it is summed, or 0 if it keeps a row of its own. NULL if nothing
// can be summed. The paths must be weighed. The caller frees the result.
uint32_t *helpers_find_callers(Query *query);
