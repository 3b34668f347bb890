// The ranges of generated code that the program has named, and their versions: see raw/code_names.h.
// All of this needs the engine lock.
#pragma once

#include "raw/code_names.h"

typedef struct {
  TargetAddress start, end;
  uint32_t version;
  uint64_t key;  // from raw_code_key; 0 for a gap, and for what is left of a range
} CodeVersion;

// The named range or the gap that holds the address.
CodeVersion versions_find(TargetAddress address);
// Returns the version that the range now has.
uint32_t versions_add(NamedRange range);
