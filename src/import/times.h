// Puts timers, kept calls and their parameters in the profile.
#pragma once

#include "import/functions.h"
#include "import/series.h"
#include "import/tasks.h"

// A zeroed one is empty.
typedef struct {
  VECTOR(TimesPart) parts;
} Times;

void times_add_part(Times *times, uint32_t log, uint64_t offset, const RawTimes *record);
// Needs the profile's functions, threads and scopes.
void times_export(Times *times, Functions *functions, const Tasks *tasks, Warnings *warnings);
void times_free(Times *times);
