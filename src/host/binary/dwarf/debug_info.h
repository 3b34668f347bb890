// A binary's DWARF, opened for libdw on first use.
#pragma once

#include "base/job.h"
#include "binary/dwarf/split.h"

typedef struct DebugInfo {
  DebugFile own;
  DebugFile shared;
  Job opening;
  bool is_open;  // until then, only `opening` may touch the two files
  bool has_locations;
  Map file_tables;  // Dwarf_CU to FileTable
  Map functions;    // a unit's offset to its SourceFunctions
  SplitUnits split;
} DebugInfo;

// NULL when the binary has no DWARF that can be read.
DebugInfo *debug_info_of(Binary *binary);
// Must come before any location list is read.
void debug_info_load_locations(DebugInfo *info);
void debug_info_close(DebugInfo *info);
