// Where a command's -o sends its result: standard output, a device or pipe, or a file that is replaced only when whole.
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct {
  FILE *stream;
  const char *name;        // as typed; borrowed
  char *path, *temporary;  // NULL unless a file is being replaced
} ResultFile;

// Fails if writing to `name` would replace the file `input`.
bool result_file_spares(const char *name, const char *input, Error *err);
// Fails on a file that a report is never meant to replace: a profile, a baseline, a program, a script or a source.
bool result_file_spares_work(const char *name, Error *err);
bool result_file_is_baseline(const char *name);

// Given a file that is not empty, fails if the result must not replace it.
typedef bool ResultGuard(const char *name, Error *err);

// NULL and "-" stand for standard output. Refuses the file `input`, which the result is made from. The guard is NULL
// under --force.
bool result_file_open(ResultFile *file, const char *name, const char *input, ResultGuard *guard, Error *err);
// Unless `is_whole`, what was at that name stays. Returns whether the result is in place; a failure here sets err.
bool result_file_close(ResultFile *file, bool is_whole, Error *err);
