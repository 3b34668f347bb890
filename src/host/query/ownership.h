// Which code is the user's own, as against that of libraries and system headers.
#pragma once

#include "query/paths/frames.h"

// Each array is indexed like the profile's.
typedef struct {
  const Profile *profile;
  bool *modules, *files, *functions;
} Ownership;

Ownership ownership_find(const Profile *profile);
void ownership_free(Ownership *ownership);

// The innermost place in the user's own code that a function's code at `line` belongs to; `line` may be NULL. Its frame
// is an inlined one only where the user's code was inlined into a library's template. False if there is none.
bool ownership_place(const Ownership *ownership, uint32_t function, const ProfileLine *line, Frame *place);
