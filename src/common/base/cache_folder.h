// The folders of the user's cache.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Makes it if need be, and returns its path, which the caller frees. NULL if the user has no cache, or another user can
// write to this folder or to census's. NULL for a link too, since trimming must not remove files from elsewhere.
char *cache_folder_make(const char *name);
// Removes the least recently used files until the rest are within both limits.
void cache_folder_trim(const char *path, uint64_t max_bytes, size_t max_files);
