// The unwind table (.eh_frame) and the exception tables that it points to.
#pragma once

#include "binary/private.h"

typedef struct {
  ElfAddress start;
  ElfAddress end;
  ElfAddress exception_table;  // 0 without one
  bool starts_in_frame;        // so it is not entered by a call
} UnwindEntry;

typedef VECTOR(UnwindEntry) UnwindTable;

// Sorted by address. The caller frees it.
UnwindTable unwind_read(const Binary *binary);

// An exception in [start, end) continues at the landing pad.
typedef struct {
  ElfAddress start;
  ElfAddress end;
  ElfAddress landing_pad;
} TryRange;

typedef VECTOR(TryRange) TryRanges;

void unwind_add_try_ranges(const Binary *binary, const UnwindEntry *entry, TryRanges *ranges);
