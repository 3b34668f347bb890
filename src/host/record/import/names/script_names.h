// Takes apart the names that Python, V8 and HotSpot give the code of a script's functions.
#pragma once

#include "profile/profile.h"

typedef struct {
  ProfileNames names;    // `symbol` is the same for all the code of one function, and is never `name`
  const char *file;      // or NULL
  const char *location;  // the file as the runtime spells it, perhaps as a URL; or NULL
  uint32_t line;         // or 0
  bool is_of_v8;
  bool is_baseline;  // V8's first compiler made it, whose table of lines goes by the bytecode's offsets
} ScriptName;

// False for the runtime's own stubs, and for the names of any other runtime. The texts are kept in the arena.
bool script_name_parse(const char *text, Arena *arena, ScriptName *result);
// A location as a path. It is borrowed from there, or kept in the arena.
const char *script_path_of(const char *location, Arena *arena);
