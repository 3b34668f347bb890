// The folders of the user's cache.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// NULL if the user has no cache. The caller frees the result.
char *cache_folder_path(const char *name);
// Makes it if need be. Returns whether it is the user's, and no other user can write to it.
bool cache_folder_make(char *path);
// Removes the least recently used files until the rest are within both limits.
void cache_folder_trim(const char *path, uint64_t max_bytes, size_t max_files);
