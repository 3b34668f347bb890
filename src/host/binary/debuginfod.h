// Debug files by build id, from debuginfod's local cache and from the servers that the user has named.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { DEBUGINFOD_CACHES = 2 };

// Where one of the caches would have the file, or NULL. The caller frees the result.
char *debuginfod_cached_path(size_t cache, const char *build_id);
// Has debuginfod-find put the file in a cache. It does nothing unless DEBUGINFOD_URLS is set.
bool debuginfod_fetch(const char *build_id);
