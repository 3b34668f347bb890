// Puts timers, kept calls and their parameters in the profile.
#pragma once

#include "import/counts/ledger.h"
#include "import/measures/series.h"
#include "import/names/functions.h"
#include "import/paths/trees.h"
#include "import/tasks.h"

// A zeroed one is empty.
typedef struct {
  VECTOR(TimesPart) parts;
} Times;

void times_add_part(Times *times, uint32_t log, uint64_t offset, const RawTimes *record);
// Needs the profile's functions, threads, scopes and paths.
void times_export(Times *times, const Ledger *ledger, const Trees *trees, Functions *functions, const Tasks *tasks,
                  Warnings *warnings);
void times_free(Times *times);
