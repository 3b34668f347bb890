// What coverage counts, and its options.
#pragma once

#include "query/filter.h"
#include "query/source_text.h"

// A branch counts as two: taken, and not taken.
typedef enum { MEASURE_LINES, MEASURE_FUNCTIONS, MEASURE_BLOCKS, MEASURE_BRANCHES, MEASURE_COUNT } CoverageMeasure;

typedef struct {
  uint64_t total, covered;
  uint64_t fresh;  // covered, and not by the base
} Ratio;

typedef struct {
  Ratio of[MEASURE_COUNT];
} Ratios;

// In each of these, is_new says that this run reached it and the base did not. A file may be PROFILE_NONE, with line 0.
typedef struct {
  uint32_t file, line;
  uint32_t function;  // the first with code on it
  bool is_new;
  bool is_shared;       // some of its code is also another function's, and the count is of both
  uint64_t executions;  // how often control entered it, in all functions
} CoverageLine;

// The inlined copies of a function that ran.
typedef struct {
  const char *symbol;
  uint32_t file, line;  // the first line that ran
  uint64_t executions;  // of the first instruction that ran in each copy
} CoverageInline;

// With its cold parts. It is covered also when only an inlined copy ran.
typedef struct {
  uint32_t function;
  uint64_t executions;  // how often it was entered
  Ratios ratios;
} CoverageFunction;

typedef struct {
  uint64_t address;
  uint64_t executions;
  uint32_t size;
  uint32_t function;
  uint32_t file, line;
  bool is_new;
} CoverageBlock;

// A conditional branch instruction.
typedef struct {
  uint64_t address;
  uint64_t taken, not_taken;
  uint32_t function;
  uint32_t file, line;
  bool is_new;  // in either direction
} CoverageBranch;

// Copies of one source function, as in two test programs, are listed apart but count once in `total` and `files`.
typedef struct {
  VECTOR(CoverageLine) lines;          // by the file's path, then by line
  VECTOR(CoverageFunction) functions;  // these three are in the order of the profile's functions
  VECTOR(CoverageBlock) blocks;
  VECTOR(CoverageBranch) branches;
  VECTOR(CoverageInline) inlined;
  Ratios total;
  Ratios *modules, *files;  // indexed like the profile's
  bool has_base;
  Error gap;  // why a module that should be counted is not; empty if all are
} Coverage;

typedef struct {
  Filter filter;
  SourceMap source_map;
  bool system;          // count the system's modules and headers too
  const Profile *base;  // or NULL
  const Error *causes;  // NULL, or for each module why its unrun code could not be added
  bool needs_lines;     // fail if nothing has any
} CoverageOptions;
