// A run's costs as a text file, to be checked in. docs/reference/checks.md describes it.
#pragma once

#include "base/text.h"
#include "compare/diff/costs.h"

#define BASELINE_HEADING "census-baseline"
enum { BASELINE_FORMAT = 2 };  // format 1 has no inlined functions

// Each has all that the next one has.
typedef enum { DETAIL_LINE, DETAIL_FUNCTION, DETAIL_MODULE, DETAIL_RUN, DETAIL_COUNT } BaselineDetail;

// NULL for DETAIL_COUNT.
const char *baseline_detail_name(unsigned detail);

// Writes the metrics of a --metric list, with instructions; or without one, all that were seen whole and that repeat.
// Source files under `folder` get relative paths. Fails if the run lacks one that is named.
bool baseline_write(RunCosts *costs, const char *metrics, BaselineDetail detail, const char *folder, Text *text,
                    Error *err);

// On failure, sets err. Free the costs either way.
bool baseline_read(const char *path, RunCosts *costs, Error *err);
