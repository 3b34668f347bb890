// Split DWARF. The binary has a skeleton of each unit, and the rest is in a package (.dwp), a .dwo file or an object.
#pragma once

#include "binary/dwarf/sections.h"

typedef struct SplitFile SplitFile;

// Start with a zeroed one, and set the first two.
typedef struct {
  Binary *binary;
  const DebugFile *skeletons;
  bool has_looked_for_packages;
  VECTOR(SplitFile *) files;  // the packages come first
  size_t package_count;
  VECTOR(DebugFile *) units;
  Map entries;  // a skeleton's Dwarf_CU to its unit's Dwarf_Die
} SplitUnits;

// Sets `contents` to the entry that holds the unit's contents: its own, or for a skeleton that of its split unit. If
// that is not found, it sets the skeleton's, notes the file's name in the binary, and returns false.
bool split_find_unit(SplitUnits *units, Dwarf_Die *unit, Dwarf_Die *contents);
void split_units_free(SplitUnits *units);
