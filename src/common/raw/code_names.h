// What runtimes say of the code that they generate. With --script-frames, the engine takes it from their perf maps and
// jitdump files as they are written.
//
// Each address has a version, which is 0 at first and rises whenever new code is named there. Code of a later version
// runs from an anonymous mapping of its own, whose `file_offset` is that version.
#pragma once

#include <stdbool.h>

#include "raw/format.h"

enum { RAW_MAX_CODE_NAME = 4096, RAW_MAX_CODE_LINES = 16 << 20 };

typedef struct {
  RawRecord record;
  TargetAddress start, end;
  uint64_t version;
  char name[];
} RawCodeName;

// The entries of a jitdump's debug record, as the runtime wrote them. They may come long after the code has run.
typedef struct {
  RawRecord record;
  uint64_t key;  // see raw_code_key
  uint64_t size;
  uint8_t bytes[];
} RawCodeLines;

typedef struct {
  TargetAddress start, end;
  const char *name;  // NULL for a gap
} NamedRange;

// Reads a perf map's line, "START SIZE NAME" with hexadecimal numbers. The name is cut out of it in place.
bool raw_parse_perf_line(char *line, NamedRange *range);
uint64_t raw_code_key(NamedRange range);
