// Code of files that was unmapped, and that the program may have copied back to its place, as it does to get huge
// pages. All of this needs the engine lock.
#pragma once

#include "engine/code_file.h"

// Notes that a file's code leaves the range.
void displaced_add(TargetAddress start, TargetAddress end, const CodeFile *file);
// Says that another binary has taken the range.
void displaced_forget(TargetAddress start, TargetAddress end);

typedef struct {
  TargetAddress start, end;
  uint64_t bias;  // an address, less its offset in the file
  int descriptor;
} DisplacedCode;

// Whether the address is in a copy of the code that was there, or in a further copy of that. If so, the caller closes
// the file's descriptor.
bool displaced_find_copy(TargetAddress address, DisplacedCode *code);
