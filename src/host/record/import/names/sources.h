// Copies source positions from binaries into a profile: its files, lines and inlined calls.
#pragma once

#include "base/map.h"
#include "binary/dwarf/source.h"
#include "profile/profile.h"

// Start with a zeroed one, and set the profile. Each map gives an index plus one.
typedef struct {
  Profile *profile;
  Map files_by_pointer, inlines_by_pointer;  // into a Binary
  Map files_by_hash, names_by_hash;
  Map hashed_files;
} Sources;

// For a profile that already has files and inlined calls. The hashes that it has are kept.
Sources sources_resume(Profile *profile);

// The function as a profile has it, but for its parent and blocks, and before it its twins. `hash_files` is for the
// user's own code. The caller frees the result.
typedef VECTOR(ProfileFunction) ProfileFunctions;
ProfileFunctions sources_describe(Sources *sources, Binary *binary, const Function *function, uint32_t module,
                                  bool hash_files, bool with_code);
ProfileNames sources_copy_names(Sources *sources, const Names *names);
// The index of a script's file.
uint32_t sources_add_script(Sources *sources, const char *path);
// Call this when a Binary that was described has been closed.
void sources_forget_binaries(Sources *sources);
void sources_free(Sources *sources);
