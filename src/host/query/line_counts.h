// How often control entered each source line of a function, as gcov counts it: arrivals from other lines, and laps of
// the loops that stay within the line.
#pragma once

#include "query/listing.h"

typedef struct {
  uint32_t file, line;
  uint64_t executions;
} LineCount;

// A zeroed one is empty.
typedef struct {
  VECTOR(LineCount) lines;  // by file, then line. The line of an inlined call is among them.
  uint64_t entries;         // into the function
} LineCounts;

// Replaces the contents by those of the listed function.
void line_counts_make(const Listing *listing, LineCounts *counts);
void line_counts_free(LineCounts *counts);

// NULL when the function has no code on that line.
const LineCount *line_counts_find(const LineCounts *counts, uint32_t file, uint32_t line);
