// The line sequences that start at the same address as another. Linkers keep those of a function that they fold away,
// even where they drop its symbol, and the addresses of its unit and its entry.
#pragma once

#include "binary/dwarf/line_program.h"

typedef struct {
  ElfAddress start;
  uint64_t unit_offset;
  uint32_t first_row, row_count;  // the last row is the end
} SharedSequence;

typedef struct {
  const SharedSequence *sequences;
  size_t count;
  const LineRow *rows;  // each `file` is an offset in `strings`
  Bytes strings;
} SharedLines;

// Those that start at the address. The first call reads all of the binary's line programs, unless the cache has them.
SharedLines shared_lines_at(Binary *binary, ElfAddress address);
