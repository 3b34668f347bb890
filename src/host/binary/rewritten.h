// A file that `census instrument` wrote ends with the bytes that it changed. Opening it puts them back, in memory, so
// the rest of census reads the original.
#pragma once

#include "binary/bytes.h"

#define REWRITTEN_MAGIC "CENSUSREWRITE01"

typedef struct {
  uint64_t offset, size;
  uint8_t original[8];
} RewrittenChange;

// After the changes.
typedef struct {
  uint64_t change_count;
  char magic[16];
} RewrittenEnd;

// Returns whether the file was rewritten.
bool rewritten_undo(Bytes file);
