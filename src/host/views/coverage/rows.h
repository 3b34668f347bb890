// Coverage as a table.
#pragma once

#include "views/coverage/coverage.h"

typedef struct {
  const Profile *profile;
  const Coverage *coverage;
  bool only_unrun;  // only rows with something that never ran
  Table *table;
} CoverageRows;

typedef struct {
  const char *name;
  CoverageMeasure measure;  // that a gate tests
  bool needs_lines;
  // Gives the table, which has no rows yet, its columns and rows. With a base, only rows with something new.
  void (*fill)(const CoverageRows *rows);
} CoverageView;

// The default one first. NULL past the last.
const CoverageView *coverage_view(size_t index);

// The keys of a measure's total, covered and new counts.
extern const char *const coverage_keys[MEASURE_COUNT][3];
