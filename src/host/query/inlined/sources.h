// Which of a profile's functions and inlined calls are one function of the source.
#pragma once

#include "query/inlined/copies.h"

// Each has an entry for every function, and then for every ProfileInline.
typedef struct {
  uint32_t *firsts;   // the first entry of the same source function; a function's is a function
  uint32_t *holders;  // the function itself, or one that has the call's code; PROFILE_NONE if none has
  uint32_t *files;    // where it is defined, or PROFILE_NONE
  size_t count;
} SourceFunctions;

SourceFunctions source_functions_find(const Copies *copies);
void source_functions_free(SourceFunctions *sources);
// Without what compilers add to the names of clones. They may be kept in the arena.
ProfileNames source_function_names(const Profile *profile, uint32_t entry, Arena *arena);
