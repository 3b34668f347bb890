// Replaces a profile's functions, and carries over everything that refers to them.
//
// References in the schema's tables are found from the schema. One that is packed in a blob needs a step here.
#pragma once

#include "profile/profile.h"

typedef struct Renumbering Renumbering;

// Unpacks what depends on the present functions. On failure, sets err and returns NULL.
Renumbering *renumbering_begin(Profile *profile, Error *err);
// Copies the functions, whose block counts must divide the profile's blocks in order. `successors` has a new index for
// each old one. Call it at most once.
void renumbering_apply(Renumbering *renumbering, const ProfileFunction *functions, size_t count,
                       const uint32_t *successors);
void renumbering_free(Renumbering *renumbering);
