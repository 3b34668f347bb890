// Describes a profile's modules anew from the files on disk: their functions, names, lines and unrun code.
//
// Counts are untouched, and blocks keep their indexes. Functions get new ones, and all that refers to them follows.
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

typedef struct {
  bool is_wanted;
  bool needs_unrun_code;  // list all its functions, even if there is nothing else to add

  bool was_changed;
  Error cause;  // why it could not be read; empty if it was, or had nothing to add
} SymbolizeModule;

// `modules` is indexed like the profile's. A module never loses names or lines that it has. Fails, and changes nothing,
// only if the profile is corrupt.
bool symbolize(Profile *profile, SymbolizeModule *modules, const BinaryOptions *options, Error *err);

// Whether any of the module's functions has source lines.
bool symbolize_has_lines(const Profile *profile, uint32_t module);
