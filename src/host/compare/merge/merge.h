// Makes one profile of many. Each keeps its own processes, threads and counts as a rank; they share code and call
// paths.
#pragma once

#include "profile/schema.h"

typedef struct {
  const char *replaced;  // the one of the paths that the result will replace, or NULL; no other may repeat a run of it
  bool omits_ranks;      // from the warnings that it takes over
} MergeOptions;

// Reads each file twice, and holds only one at a time. The caller frees the result. On failure, sets err and returns
// NULL.
Profile *merge_files(const char *const *paths, size_t count, MergeOptions options, Error *err);

// Whether a merge has a rule for the table and for each of its columns that needs one. If not, err says what is
// missing.
bool merge_knows_table(const SchemaTable *table, Error *err);
