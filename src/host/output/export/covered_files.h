// Coverage by source file, as lcov and Cobertura have it. Copies of one function, as in two test programs, are merged.
#pragma once

#include "export/formats.h"

typedef struct {
  const char *path;  // after the source map
  const Ratios *ratios;
  const CoverageLine *lines;  // rising
  size_t line_count;
  VECTOR(CoverageFunction) functions;  // `executions` is not zero for one that ran
  VECTOR(CoverageBranch) branches;     // by line
  VECTOR(CoverageInline) inlined;      // those that are not among the functions
} CoveredFile;

// The files that have any lines, by path.
typedef VECTOR(CoveredFile) CoveredFiles;

CoveredFiles covered_files_make(Export *export);
void covered_files_free(CoveredFiles *files);
